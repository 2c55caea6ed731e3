"""Running ``pm.sample`` so that the result stays small and says when it should not be trusted."""

import os
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from threadpoolctl import threadpool_limits

from pymc_dcg.inference.values import Values
from pymc_dcg.reports.verdicts import brief_warning

LATENT_BYTES = 32 * 2**20  # latent variables are thinned to about this size


def sample(
    model: pm.Model,
    draws: int,
    tune: int,
    chains: int,
    cores: int | None,
    random_seed: Any,
    progressbar: bool,
    **options: Any,
) -> xr.DataTree:
    """See ``GraphModel.fit``."""
    claim = next(rv.tag.dcg for rv in model.free_RVs if hasattr(rv.tag, "dcg"))
    shared = [rv.name for rv in model.free_RVs if rv.ndim == 0]
    names = [
        variable.name for variable in model.deterministics if variable.name not in claim.latents
    ] + shared
    latents = _Latents(model, sorted(claim.latents), draws, tune, chains)
    with threadpool_limits(1):
        idata = pm.sample(
            draws,
            tune=tune,
            chains=chains,
            cores=cores or os.cpu_count() or 1,
            blas_cores=None,
            random_seed=random_seed,
            progressbar=progressbar,
            quiet=not progressbar,
            model=model,
            var_names=names,
            callback=latents.record,
            compute_convergence_checks=False,
            **options,
        )
    if claim.latents:
        idata["latent"] = latents.dataset()
    if message := brief_warning(idata):
        warnings.warn(message, stacklevel=3)
    return idata


class _Latents:
    """Keeps every ``thinning``-th draw of the variables that have a value for each subject or cell."""

    def __init__(self, model: pm.Model, names: list[str], draws: int, tune: int, chains: int) -> None:
        self.model, self.tune, self.values = model, tune, Values(model, ())
        self.dims = {name: model.named_vars_to_dims[name] for name in names}
        size = 8 * sum(np.prod([len(model.coords[dim]) for dim in dims]) for dims in self.dims.values())
        self.thinning = int(np.clip(np.ceil(size * draws * chains / LATENT_BYTES), 1, max(1, draws // 10)))
        self.kept: dict[int, list[dict[str, Any]]] = defaultdict(list)

    def record(self, trace: Any, draw: Any) -> None:
        if not draw.tuning and (draw.draw_idx - self.tune) % self.thinning == 0:
            self.values.point = draw.point
            self.kept[draw.chain].append({name: np.array(self.values[name]) for name in self.dims})

    def dataset(self) -> xr.Dataset:
        chains = [self.kept[chain] for chain in sorted(self.kept)]
        variables = {
            name: (("chain", "draw", *dims), np.array([[draw[name] for draw in chain] for chain in chains]))
            for name, dims in self.dims.items()
        }
        coords = {dim: np.array(self.model.coords[dim]) for dims in self.dims.values() for dim in dims}
        coords |= {"chain": np.arange(len(chains)), "draw": self.thinning * np.arange(len(chains[0]))}
        return xr.Dataset(variables, coords, {"thinning": self.thinning})
