"""The log|I - B0| potential, which makes a product of error densities a density of the outcomes."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.gradient import disconnected_grad


def log_jacobian(effects: pt.TensorVariable) -> pt.TensorVariable:
    """``log det(I - effects)``, or -inf where the spectral radius is one or more. Differentiable.

    Examples
    --------
    >>> loop = pt.as_tensor([[0, 1.0], [0.5, 0]])
    >>> print(pt.exp(pt.stack([log_jacobian(loop), log_jacobian(2 * loop)])).eval(mode="FAST_COMPILE"))
    [0.5 0. ]
    """
    # A diverging gradient step can propose infinities, on which the eigenvalue routine would raise.
    finite = pt.switch(pt.abs(effects) < 1e100, effects, 1e100)
    # Copying a model drops a bare disconnected_grad, but not one inside an op of its own.
    matrix = finite.type()
    largest = pt.abs(pt.linalg.eig(disconnected_grad(matrix))[0]).max()
    radius = OpFromGraph([matrix], [largest], inline=True)(finite)
    log_det = pt.linalg.slogdet(pt.eye(effects.shape[0]) - finite)[1]
    return pt.switch(radius < 1, log_det, -np.inf)


def jacobian_potential(effects: pt.TensorVariable, count: int) -> pt.TensorVariable:
    """Add the Jacobian of ``count`` observations to the current model, which it also keeps stable."""
    return pm.Potential("log_jacobian", count * log_jacobian(effects))
