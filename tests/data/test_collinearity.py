import numpy as np
import pandas as pd
import pytest

from pymc_dcg import simulate
from pymc_dcg.data import read_panel

OUTCOMES = ["pain", "sleep", "extra"]


@pytest.mark.parametrize("missing", [[], [3, 16]])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda t: 1e9 - 2e3 * t["pain"], "linear function of 'pain', to"),
        (lambda t: (t["pain"] + t["sleep"] / 3).round(5), "linear function of 'pain', 'sleep', to"),
        (lambda t: t["pain"] - t["dose"], "linear function of 'dose', 'pain', to"),
        (lambda t: t.groupby("id")["pain"].shift(), "linear function of 'pain' at lag 1, to"),
        (lambda t: t.groupby("id")["pain"].diff(), "linear function of 'pain' at lag 1, 'pain', to"),
        (lambda t: 2 * t["week"], "deterministic trend"),
        (lambda t: t["id"] ** 2 + t["week"] / 52, "deterministic trend"),
        (lambda t: t["id"].where(t["week"] == 0, 0), "constant after the first visits"),
    ],
)
def test_an_outcome_without_an_error_of_its_own_is_refused(visits, read, make, message, missing):
    visits["extra"] = make(visits)
    visits.loc[missing, "pain"] = np.nan
    with pytest.raises(ValueError, match=f"Outcome 'extra' .*{message}"):
        read(visits, outcomes=OUTCOMES, covariates=["dose"])


def test_age_at_irregular_visits_is_a_trend(visits, read):
    visits["week"] = visits["week"] + visits["dose"] / 10
    with pytest.raises(ValueError, match="deterministic trend"):
        read(visits.assign(extra=visits["id"] ** 2 + visits["week"] / 52), outcomes=OUTCOMES)


def test_a_copy_is_found_when_no_visit_is_complete(read):
    case = simulate.random_graph(20, subjects=30, missing_cells=0.5, random_seed=1)
    assert case.table.dropna().empty
    assert len(read(case.table, time="visit", outcomes=case.outcomes).y) == 300
    with pytest.raises(ValueError, match=r"'copy' is collinear.*'y7'"):
        read(case.table.assign(copy=case.table["y7"] * 2.54), time="visit", outcomes=[*case.outcomes, "copy"])


def test_a_relation_must_hold_in_every_block_of_a_long_table():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(200_000, 2)), columns=["a", "b"])
    table = table.assign(t=table.index, total=table["a"] + table["b"])
    with pytest.raises(ValueError, match="collinear"):
        read_panel(table, outcomes=["a", "b", "total"], time="t")
    table.loc[199_990:, "total"] = 0
    assert len(read_panel(table, outcomes=["a", "b", "total"], time="t").y) == 200_000


def test_a_full_set_of_indicators_is_refused(visits, read):
    table = visits.join(pd.get_dummies(visits["id"] % 3, prefix="site"))
    with pytest.raises(ValueError, match=r"Covariate 'site_2' is collinear.*'site_0', 'site_1'"):
        read(table, covariates=["dose", "site_0", "site_1", "site_2"])


def test_close_relatives_and_a_covariate_that_follows_its_lag_are_accepted(visits, read):
    table = visits.assign(extra=visits["pain"] + visits["dose"] / 100, age=visits["id"] ** 2 + visits["week"])
    assert read(table, outcomes=OUTCOMES, covariates=["age"], covariate_lags=1).modelled.sum() == 32


def test_few_visits_are_not_mistaken_for_collinearity(read):
    for seed in range(20):
        case = simulate.random_graph(6, subjects=3, visits=4, random_seed=seed)
        assert read(case.table, time="visit", outcomes=case.outcomes).modelled.sum() == 9


def test_too_many_lagged_columns_are_refused():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 3))).rename_axis("t")
    with pytest.raises(ValueError, match="3,003 possible causes"):
        read_panel(table, outcomes=[0, 1, 2], time="t", lags=1000)
