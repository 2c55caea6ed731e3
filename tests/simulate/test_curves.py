import networkx as nx
import numpy as np
import pytest

from pymc_dcg.simulate import random_curves


@pytest.mark.parametrize("seed", range(4))
def test_removing_the_true_effects_leaves_uncorrelated_errors(seed):
    case = random_curves(
        3000, 5, points=20, components=2, decay=0.5, remainder=1, signal_to_noise=1e3, random_seed=seed
    )
    scores = dict(
        zip(case.curves["variable"].values, case.curves.values.swapaxes(0, 1) @ case.basis / 20, strict=True)
    )
    errors = {name: value.copy() for name, value in scores.items()}
    for (cause, effect, _), block in case.effects.items():
        errors[effect] -= scores[cause] @ block.T
    np.testing.assert_allclose(np.corrcoef(np.hstack(list(errors.values())).T), np.eye(10), atol=0.08)


@pytest.mark.parametrize("cyclic", [True, False])
def test_cycles_share_no_variable(cyclic):
    effects = random_curves(5, 12, parents=3, cyclic=cyclic, random_seed=1).effects
    on_cycles = [
        node for cycle in nx.simple_cycles(nx.DiGraph(edge[:2] for edge in effects)) for node in cycle
    ]
    assert len(on_cycles) == len(set(on_cycles))
    assert bool(on_cycles) == cyclic
