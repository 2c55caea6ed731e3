from functools import partial

import pytest

import pymc_dcg as dcg


@pytest.fixture(scope="session")
def make_model():
    """Models of one small table, in which a -> b is strong and c -> b weak."""
    case = dcg.simulate.panel(
        {("a", "b", 0): 0.8, ("c", "b", 0): 0.13}, subjects=300, visits=1, random_seed=3
    )
    return partial(dcg.LongitudinalModel, case.table, case.outcomes, lags=0)
