import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    "respell",
    [
        lambda ids: ids.astype(float),
        lambda ids: ids.astype("Int64"),
        lambda ids: ids.astype(str),
        lambda ids: pd.Categorical(ids, categories=range(100)),
        lambda ids: [[one, float(one), f" {one} ", f"{one}.0"][row % 4] for row, one in enumerate(ids)],
    ],
)
def test_spellings_of_an_id_are_one_subject(visits, read, assert_same_panel, respell):
    visits["id"] *= 3
    assert_same_panel(read(visits.assign(id=respell(visits["id"]))), read(visits))


def test_merged_labels_are_noted(visits, read):
    visits["id"] = "P" + (visits["id"] * 3).astype(str) + np.where(visits["week"] == 2, " ", "")
    panel = read(visits)
    assert panel.subject_labels[:4].tolist() == ["P3", "P6", "P9", "P12"]
    assert "count as one" in str(panel.account)


@pytest.mark.parametrize(
    ("label", "message"),
    [("p1", "both 'P1' and 'p1'"), (".", r"na_values=\['.'\]"), ("  ", "is missing"), ("Total", "totals")],
)
def test_doubtful_ids_are_refused(visits, read, label, message):
    visits["id"] = ("P" + visits["id"].astype(str)).mask(visits.index == 3, label)
    with pytest.raises(ValueError, match=message):
        read(visits)


def test_a_categorical_may_have_levels_that_differ_only_in_case(visits, read):
    visits["gene"] = np.array(["AA", "Aa", "aa"])[visits["id"] % 3]
    with pytest.raises(ValueError, match="astype"):
        read(visits, covariates=["gene"])
    assert read(visits.astype({"gene": "category"}), covariates=["gene"]).covariates == (
        "gene[Aa]",
        "gene[aa]",
    )
