import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pymc_dcg.data import Account, read_panel


@pytest.mark.parametrize("roles", [{}, {"time": None, "lags": 0}, {"time": None, "subject": None, "lags": 0}])
def test_row_order_changes_nothing_and_the_table_is_untouched(visits, read, assert_same_panel, roles):
    visits.loc[[3, 17], "pain"] = np.nan
    shuffled = visits.sample(frac=1, random_state=1)
    before = shuffled.copy()
    panel = read(shuffled, covariates=["dose"], **roles)
    assert_same_panel(panel, read(visits, covariates=["dose"], **roles))
    np.testing.assert_array_equal(panel.y, shuffled[["pain", "sleep"]].iloc[panel.table_row])
    pd.testing.assert_frame_equal(shuffled, before)
    assert not np.shares_memory(panel.y, shuffled["pain"].to_numpy())


def test_padded_and_ragged_tables_agree(visits, read, assert_same_panel):
    ragged = visits[visits["week"].isin([0, 2, 4])].drop(index=[7, 35, 37, 39])
    padded = visits[["id", "week"]].merge(ragged, how="left").reindex(range(43))
    panel = read(padded, covariates=["dose"])
    assert_same_panel(panel, read(ragged, covariates=["dose"]))
    assert panel.position[:5].tolist() == [0, 1, 2, 0, 0]
    assert (panel.account.without_outcomes, panel.account.subjects_left_out) == (23, 1)


@settings(deadline=None, max_examples=60, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([None, 1, 2, np.inf]), st.integers(0, 2))
def test_stretches_match_a_walk_through_the_table(seed, max_gap, lags):
    rng = np.random.default_rng(seed)
    table = pd.MultiIndex.from_product([range(4), range(3), range(8)], names=["id", "day", "beep"]).to_frame(
        index=False
    )
    for name, share in {"a": 0.3, "b": 0.3, "x": 0.1}.items():
        table[name] = np.where(rng.random(96) < share, np.nan, rng.normal(size=96))
    table = table[rng.random(96) < 0.85]
    answered = table.dropna(subset=["a", "b"], how="all")
    limit = max_gap or 1.5 * answered.groupby(["id", "day"])["beep"].diff().median()
    expected, last = [], None
    for row in answered.itertuples():
        if np.isnan(row.x):
            last = None
            continue
        follows = last and (last.id, last.day) == (row.id, row.day) and row.beep - last.beep <= limit
        expected.append(expected[-1] + 1 if follows else 0)
        last = row

    roles = {"subject": "id", "time": "beep", "segment": "day", "outcomes": ["a", "b"], "covariates": ["x"]}
    panel = read_panel(table.sample(frac=1, random_state=seed), max_gap=max_gap, lags=lags, **roles)
    assert panel.position.tolist() == expected
    assert panel.modelled.tolist() == [position >= lags for position in expected]
    account = panel.account
    assert account.visits + account.without_outcomes + account.without_covariates == len(table)
    assert not lags or sum(account.breaks.values()) + account.subjects == expected.count(0)


@pytest.mark.parametrize(
    ("options", "modelled"),
    [
        ({"lags": 2}, [0, 0, 1, 1, 1]),
        ({"lags": 2, "zero_before_first": True}, [1, 1, 1, 1, 1]),
        ({"covariates": ["dose"], "covariate_lags": 3}, [0, 0, 0, 1, 1]),
        ({"covariates": ["age"], "covariate_lags": 30}, [0, 1, 1, 1, 1]),
    ],
)
def test_a_visit_is_modelled_when_it_has_its_lags(visits, read, options, modelled):
    assert read(visits.assign(age=visits["id"] ** 2), **options).modelled.tolist() == modelled * 8


@pytest.mark.parametrize(
    "roles",
    [
        {"subject": None, "time": "row"},
        {"subject": None, "time": None, "lags": 0},
        {"subject": "row", "lags": 0},
    ],
)
def test_a_series_or_cross_section_is_one_subject_with_no_invariant_covariate(visits, read, roles):
    panel = read(visits.assign(row=range(40)), covariates=["dose"], **roles)
    assert (set(panel.subject), len(panel.subject_labels), panel.invariant.tolist()) == ({0}, 1, [False])


def test_account_tells_what_became_of_each_row_and_survives_json(visits, read):
    visits["sex"] = np.where(visits["week"] > 0, None, np.where(visits["id"] % 2, "f", "m"))
    visits.loc[2, ["pain", "sleep"]] = np.nan
    visits.loc[7, "dose"] = np.nan
    visits.loc[[11, 12], "pain"] = np.nan
    account = read(visits, covariates=["dose", "sex"]).account
    assert str(account).splitlines() == [
        "Used 38 of 40 rows from 8 subjects: 28 modelled, 10 conditioned on as the start of a stretch.",
        "Outcome cells: 74 observed, 2 imputed (pain: 2).",
        "Left out 1 row with no outcome.",
        "Left out 1 visit with a missing covariate (dose: 1).",
        "Covariate cells taken from another row of their subject, who has one value: sex: 30.",
        "One lag is 1 time unit. No lag crosses a gap above 1.5 time units.",
        "Breaks within subjects, which no lag crosses: gap: 1, missing covariate: 1.",
        "Covariate 'sex' is coded 1 for 'm', 0 for 'f'.",
    ]
    assert Account.from_dict(json.loads(json.dumps(account.to_dict()))) == account


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"lags": lags}, "lags must be a whole number") for lags in (-1, 1.5, "1", True, None, [1, 2])],
        ({"covariate_lags": -1}, "covariate_lags must be"),
        ({"lags": 5}, "more lags than visits.*at most 4 lags"),
        ({"lags": 10**12}, "more lags than visits"),
        ({"max_gap": 0.5}, "raise max_gap"),
        ({"time": None}, "need time="),
        ({"outcomes": []}, "outcomes is empty"),
        ({"subject": ["id", "dose"]}, "takes one column"),
        ({"subject": None}, "name their column as subject="),
    ],
)
def test_impossible_settings_are_refused(visits, read, options, message):
    with pytest.raises(ValueError, match=message):
        read(visits, **options)


def test_repeated_visits_are_named(visits, read):
    with pytest.raises(ValueError, match=r"2 rows with outcomes: \(2, 1\), \(7, 3\)"):
        read(pd.concat([visits, visits.iloc[[33, 6]]]))


@pytest.mark.parametrize(("column", "role"), [("id", "subject"), ("week", "time"), ("day", "segment")])
def test_a_visit_with_outcomes_needs_its_keys(visits, read, column, role):
    visits["day"] = 1
    visits[column] = visits[column].mask(visits.index == 12)
    with pytest.raises(ValueError, match=rf"The {role} \('{column}'\) is missing.*table.iloc\[12\]"):
        read(visits, segment="day")
