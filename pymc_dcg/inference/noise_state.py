"""The noise variables of a PyMC point, as the arrays that the kernels take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from pymc_dcg.inference.kernels import noise as kernels
from pymc_dcg.inference.kernels.linear import Floats
from pymc_dcg.inference.layout import NoiseLayout
from pymc_dcg.inference.values import Values, scale_prior

_SCALES = {"scale": kernels.SCALE_PRIOR, "df": kernels.DF_PRIOR, "spread": kernels.SPREAD_PRIOR}
_VALUES = {"scale": kernels.SCALE, "df": kernels.DF, "gaussian": kernels.GAUSSIAN}
_COMPONENTS = {"weight": kernels.WEIGHT, "loc": kernels.LOC, "spread": kernels.SPREAD}
_SETTINGS = {
    "floor": kernels.FLOOR,
    "gaussian_probability": kernels.GAUSSIAN_LOG_ODDS,
    "concentration": kernels.CONCENTRATION,
    "loc_sd": kernels.LOC_SD,
}


class NoiseState:
    """Holds ``arrays``, a :class:`kernels.noise.Noises`, and copies it from and to the point."""

    def __init__(self, layouts: Sequence[NoiseLayout], values: Values) -> None:
        self.values, size = values, sum(len(layout.rows) for layout in layouts)
        widths = [len(values.model.coords["component"])] if "component" in values.model.coords else [1]
        self.arrays = arrays = kernels.Noises(
            family=np.zeros(size, np.int64),
            values=np.zeros((size, 3)),
            components=np.ones((size, 3, widths[0])),
            settings=np.zeros((size, 4)),
            priors=np.zeros((size, 3, 4)),
            group=np.zeros(size, np.int64),
        )
        self._slots: list[tuple[str, Floats, Any]] = []
        for group, layout in enumerate(layouts):
            arrays.family[layout.rows], arrays.group[layout.rows] = layout.family, group
            for suffix, row in _SCALES.items():
                arrays.priors[layout.rows, row] = values.scale_prior(f"{layout.name}_{suffix}")
            rows = layout.rows if len(layouts) > 1 else slice(None)
            for array, places in [
                (arrays.values, _VALUES),
                (arrays.components, _COMPONENTS),
                (arrays.settings, _SETTINGS),
            ]:
                names = {f"{layout.name}_{suffix}": place for suffix, place in places.items()}
                self._slots += [
                    (name, array, (rows, place)) for name, place in names.items() if name in values
                ]
        self._changing = [slot for slot in self._slots if not values.is_fixed(slot[0])]
        self._load([slot for slot in self._slots if values.is_fixed(slot[0])])

    def read(self) -> None:
        self._load(self._changing)

    def _load(self, slots: list[tuple[str, Floats, Any]]) -> None:
        for name, array, index in slots:
            value = self.values[name]
            if name.endswith("_gaussian_probability"):
                value = np.where(
                    self.values[name.replace("gaussian_probability", "coarse")], np.inf, logit(value)
                )
            array[index] = value

    def write(self, rng: Generator) -> None:
        """Store the state, with the exchangeable components shuffled so that R-hat ignores their labels."""
        components = self.arrays.components
        if components.shape[2] > 1:
            components[:] = components[:, :, rng.permutation(components.shape[2])]
        for name, array, index in self._changing:
            self.values[name] = array[index]

    def start(self, errors: Floats) -> None:
        """Fit each equation's noise roughly to its centred ``errors``, leaving held values alone."""
        arrays, size = self.arrays, self.arrays.components.shape[2]
        free = ~np.isnan(arrays.priors[:, :, 0])
        for q, row in enumerate(errors):
            sd, floor = max(row.std(), 1e-6), arrays.settings[q, kernels.FLOOR]
            if free[q, kernels.SCALE_PRIOR]:
                arrays.values[q, kernels.SCALE] = sd if arrays.family[q] == kernels.MIXTURE else 0.7 * sd
            if arrays.family[q] != kernels.MIXTURE:
                continue
            scale, components = arrays.values[q, kernels.SCALE], arrays.components[q]
            arrays.values[q, kernels.GAUSSIAN] = arrays.settings[q, kernels.GAUSSIAN_LOG_ODDS] == np.inf
            components[kernels.WEIGHT] = 1 / size
            components[kernels.LOC] = 0.8 * np.quantile(row, (np.arange(size) + 0.5) / size) / scale
            if free[q, kernels.SPREAD_PRIOR]:
                components[kernels.SPREAD] = max(0.6 * sd, 1.05 * floor) / scale
            elif free[q, kernels.SCALE_PRIOR]:
                arrays.values[q, kernels.SCALE] = max(scale, 1.05 * floor / components[kernels.SPREAD].min())


def noise_variables(layout: NoiseLayout, model: Any) -> tuple[list[str], list[str]]:
    """The variables that a step must sample itself, and the further ones that it can."""
    free = {rv.name for rv in model.free_RVs}
    core = [name for suffix in ("gaussian", "weight", "loc") if (name := f"{layout.name}_{suffix}") in free]
    scales = [name for suffix in _SCALES if (name := f"{layout.name}_{suffix}") in free]
    return core, [name for name in scales if scale_prior(model[name]) is not None]
