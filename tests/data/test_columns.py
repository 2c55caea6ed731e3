import io

import numpy as np
import pandas as pd
import pytest

from pymc_dcg.data import read_panel


def test_subject_and_time_may_be_in_the_index(visits, read, assert_same_panel):
    assert_same_panel(read(visits.set_index(["id", "week"])), read(visits))
    assert_same_panel(read(visits.set_index("id", drop=False)), read(visits))


def test_labels_need_not_be_strings(visits):
    panel = read_panel(visits.set_axis(range(5), axis=1), outcomes=[2, 3], subject=0, time=1, covariates=4)
    assert (panel.outcomes, panel.covariates, len(panel.subject_labels)) == (("2", "3"), ("4",), 8)


def test_one_name_need_not_be_in_a_list(visits, read):
    assert read(visits, covariates="dose").covariates == ("dose",)


def test_stray_spaces_in_headers_are_ignored(visits, read, assert_same_panel):
    assert_same_panel(read(visits.rename(columns=" {} ".format)), read(visits))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcomes": ["pain", "slep"]}, "Unknown outcome column 'slep'. Did you mean 'sleep'"),
        ({"subject": "ID"}, "Did you mean 'id'"),
        ({"outcomes": "pain, sleep"}, r"as a list: \['pain', 'sleep'\]"),
        ({"outcomes": ["pain", "pain"]}, "listed twice"),
        ({"covariates": ["pain"]}, "both as outcome and as covariate"),
        ({"covariates": ["week"]}, "copy that column"),
    ],
)
def test_wrong_names_are_explained(visits, read, options, message):
    with pytest.raises(ValueError, match=message):
        read(visits, **options)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: pd.read_csv(io.StringIO(t.to_csv(sep=";", decimal=","))), "sep=';'"),
        (lambda t: pd.read_csv(io.StringIO("Pain study,,,,\n" + t.to_csv(index=False))), "skiprows="),
        (lambda t: pd.read_csv(io.StringIO("Pain study\n" + t.to_csv(index=False))), "skiprows="),
        (lambda t: t.T, "transposed"),
        (lambda t: t.T.reset_index(), "transposed"),
        (lambda t: t.rename(columns={"pain": "pain_1", "dose": "pain_2"}), "wide_to_long"),
        (lambda t: t.rename(columns={"dose": "pain"}), "2 columns named 'pain'"),
        (lambda t: t.iloc[:0], "no rows"),
    ],
)
def test_a_misread_table_is_explained(visits, read, spoil, message):
    with pytest.raises(ValueError, match=message):
        read(spoil(visits))


def test_more_outcomes_than_rows_looks_transposed():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(5, 300)))
    with pytest.raises(ValueError, match="300 outcomes and 5 rows, so the table looks transposed"):
        read_panel(table, outcomes=table.columns, lags=0)


def test_only_a_data_frame_is_taken(read):
    with pytest.raises(TypeError, match="read_csv"):
        read("visits.csv")
