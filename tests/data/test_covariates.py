import numpy as np
import pandas as pd
import pytest

SMOKES = np.arange(40) % 3 == 0


@pytest.mark.parametrize(
    "column",
    [
        SMOKES,
        SMOKES.astype(object),
        pd.array(SMOKES, dtype="boolean"),
        pd.array(SMOKES.astype(int), dtype="Int8"),
        np.where(SMOKES, "yes ", " no"),
        np.where(SMOKES, "1", "0"),
        pd.Categorical(np.where(SMOKES, "current", "never"), categories=["never", "former", "current"]),
    ],
)
def test_two_levels_keep_the_name_and_a_missing_one_breaks_the_stretch(visits, read, column):
    visits["smoker"] = pd.Series(column).mask(visits.index == 2)
    panel = read(visits, covariates=["smoker"], max_gap=np.inf)
    assert panel.covariate_columns == {"smoker": ("smoker",)}
    np.testing.assert_array_equal(panel.x[:, 0], np.delete(SMOKES, 2))
    assert panel.position[:4].tolist() == [0, 1, 0, 1]


def test_more_levels_get_an_indicator_each_but_the_first(visits, read):
    visits["site"] = np.array(["C", "A", "B"])[visits["id"] % 3]
    panel = read(visits, covariates=["site", "dose"])
    assert panel.covariate_columns == {"site": ("site[B]", "site[C]"), "dose": ("dose",)}
    assert panel.x[:15:5, :2].tolist() == [[0, 0], [1, 0], [0, 1]]
    assert panel.invariant.tolist() == [True, True, False]


def test_an_invariant_covariate_comes_from_any_row_of_its_subject(visits, read):
    visits["age"] = (20.0 + visits["id"]).where((visits["week"] == 0) & (visits["id"] < 8))
    visits.loc[visits["week"] == 0, ["pain", "sleep"]] = np.nan
    panel = read(visits, covariates=["age"])
    np.testing.assert_array_equal(panel.x[:, 0], np.repeat(np.arange(21, 28), 4))
    account = panel.account
    assert (account.filled_covariates, account.missing_covariates) == ({"age": 28}, {"age": 4})
    assert account.subjects_left_out == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda t: 3, r"constant \(3\)"),
        (lambda t: "A", r"constant \(A\)"),
        (lambda t: np.nan, "Every visit lacks"),
        (lambda t: "P" + t["id"].astype(str), "8 levels.*identifier"),
        (lambda t: "note " + t.index.astype(str), "40 levels.*identifier"),
        (lambda t: t["dose"].astype(str).str.replace(".", ","), "decimal=','"),
        (lambda t: t["week"].astype(str).replace("2", "."), r"na_values=\['.'\]"),
        (lambda t: t["week"].astype(str).replace("4", "4+"), r"astype\('category'\)"),
        (lambda t: t["week"].astype(str) + " mg", "looks like numbers"),
        (lambda t: t["week"].astype(str) + "mg", "looks like numbers"),
        (lambda t: t["week"].astype(str) + "%", "looks like numbers"),
        (lambda t: np.where(SMOKES, "1", "unknown"), "looks like numbers"),
        (lambda t: np.array(["yes", "no", "?"])[t.index % 3], r"na_values=\['\?'\]"),
        (lambda t: "01/0" + (t["week"] + 1).astype(str) + "/2024", "holds dates"),
        (lambda t: pd.to_datetime(t["week"], unit="D"), "holds dates"),
        (lambda t: [[1]] * 40, "holds lists"),
    ],
)
def test_unusable_covariates_are_refused(visits, read, make, message):
    with pytest.raises(ValueError, match=message):
        read(visits.assign(extra=make(visits)), covariates=["extra"])


@pytest.mark.parametrize(
    "levels", [["18-25", "26-40", "41+"], ["1st", "2nd", "3rd"], ["Jan", "Feb", "Mar"], ["1a", "1b", "2a"]]
)
def test_bands_and_names_are_categories(visits, read, levels):
    assert read(visits.assign(band=np.array(levels)[visits.index % 3]), covariates=["band"]).x.shape == (
        40,
        2,
    )


def test_a_level_may_not_take_the_name_of_a_column(visits, read):
    table = visits.assign(site=np.array(list("ABC"))[visits.index % 3]).rename(columns={"dose": "site[B]"})
    with pytest.raises(ValueError, match="Rename the column"):
        read(table, covariates=["site", "site[B]"])
