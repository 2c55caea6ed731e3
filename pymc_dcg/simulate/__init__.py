"""Data from a known graph: the papers' scenarios, random graphs, or any graph that you write down."""

from pymc_dcg.simulate.cohort import Simulation, panel
from pymc_dcg.simulate.curves import CurveSimulation, random_curves
from pymc_dcg.simulate.scenarios import random_graph, scenario_c1, scenario_c2, scenario_one, scenario_two

__all__ = [
    "CurveSimulation",
    "Simulation",
    "panel",
    "random_curves",
    "random_graph",
    "scenario_c1",
    "scenario_c2",
    "scenario_one",
    "scenario_two",
]
