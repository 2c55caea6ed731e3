"""Gibbs draws of the outcome cells that were not observed, given the latent weights."""

from typing import NamedTuple

from numpy.random import Generator

from pymc_dcg.inference.kernels.entries import Entries
from pymc_dcg.inference.kernels.equations import Equations
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Floats, Ints
from pymc_dcg.inference.kernels.scales import overrelaxed_change


class Cells(NamedTuple):
    """Each unknown cell's value, and where it appears; -1 stands for nowhere."""

    value: Floats
    outcome: Ints
    at_lag: Ints  # (cell, lag): the modelled visit in whose equations it stands at that lag
    at_entry: Ints  # (cell, 2): the entry that it precedes, and the entry that it belongs to


@kernel
def place_cells(cells: Cells, z: Floats, entries: Entries) -> None:
    """Copy each value to every place where it stands."""
    outcomes = len(entries.errors)
    for cell in range(len(cells.value)):
        q, value = cells.outcome[cell], cells.value[cell]
        for lag in range(cells.at_lag.shape[1]):
            if cells.at_lag[cell, lag] >= 0:
                z[lag * outcomes + q, cells.at_lag[cell, lag]] = value
        for role in range(2):
            if cells.at_entry[cell, role] >= 0:
                entries.table[(role - 2) * outcomes + q, cells.at_entry[cell, role]] = value


@kernel
def update_cells(
    cells: Cells, equations: Equations, entries: Entries, precision: Floats, centred: Floats, rng: Generator
) -> None:
    """Redraw each cell in turn; ``centred`` and the entries' errors follow."""
    outcomes, theta = len(centred), equations.theta
    for cell in range(len(cells.value)):
        q, curvature, gradient, change = cells.outcome[cell], 0.0, 0.0, 0.0
        for drawn in (False, True):  # first sum the terms that hold the cell, then apply its change to them
            for lag in range(cells.at_lag.shape[1]):
                i = cells.at_lag[cell, lag]
                for r in range(outcomes if i >= 0 else 0):
                    slope = (lag == 0 and r == q) - theta[r, lag * outcomes + q]
                    if slope != 0:
                        centred[r, i] += slope * change
                        curvature += precision[r, i] * slope**2
                        gradient += precision[r, i] * slope * centred[r, i]
            for role in range(2):
                i, kind = cells.at_entry[cell, role], 0
                while i >= entries.bounds[min(kind + 1, len(entries.used))] and i >= 0:
                    kind += 1
                for r in range(outcomes if i >= 0 else 0):
                    slope = entries.whitening[kind, r, (role - 2) * outcomes + q]
                    entries.errors[r, i] += slope * change
                    curvature += slope**2
                    gradient += slope * entries.errors[r, i]
            if not drawn:
                change = overrelaxed_change(-gradient, curvature, rng.standard_normal())
        cells.value[cell] += change
    place_cells(cells, equations.z, entries)
