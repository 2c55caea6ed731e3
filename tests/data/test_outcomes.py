import numpy as np
import pandas as pd
import pytest

RATINGS = np.random.default_rng(2).integers(0, 3, 40)


@pytest.mark.parametrize(
    "column",
    [
        RATINGS,
        RATINGS.astype(str),
        pd.array(RATINGS, dtype="Int64"),
        pd.Categorical(RATINGS, ordered=True),
        pd.Categorical.from_codes(RATINGS, ["mild", "bad", "awful"], ordered=True),
    ],
)
def test_a_rating_scale_is_read_with_its_missing_cell(visits, read, column):
    panel = read(visits.assign(pain=pd.Series(column).mask(visits.index == 4)))
    np.testing.assert_array_equal(panel.y[:, 0], np.where(visits.index == 4, np.nan, RATINGS))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda t: 2.5, r"constant \(2.5\)"),
        (lambda t: np.nan, "missing at every visit used"),
        (lambda t: t["pain"].where(t["week"] == 0), "missing at every visit after the first"),
        (lambda t: t["pain"] > 0, "binary.*Make it a covariate"),
        (lambda t: (t["pain"] > 0).astype(object), "binary"),
        (lambda t: np.where(t["pain"] > 0, "yes", "no"), "binary"),
        (lambda t: np.array(["back", "head", "knee"])[RATINGS], "nominal.*ordered=True"),
        (lambda t: pd.Categorical(RATINGS), "nominal"),
        (lambda t: t["id"] ** 2, "never varies within a subject"),
        (lambda t: t["pain"].mask(t.index == 7, -np.inf), "infinite.*subject '2', time '2'"),
        (lambda t: t["pain"].astype(str).mask(t.index == 7, "<0.1"), "'<0.1' in 1 row .subject '2'"),
        (lambda t: t["pain"].astype(str).mask(t.index == 7, "pain"), "header is repeated"),
        (lambda t: t["pain"].astype(str).str.replace(".", ","), "decimal=','"),
        (lambda t: t["pain"] * 1j, "complex"),
        (lambda t: pd.to_datetime(RATINGS, unit="D"), "holds dates"),
    ],
)
def test_unusable_outcomes_are_refused(visits, read, make, message):
    with pytest.raises(ValueError, match=f"'pain' .*{message}"):
        read(visits.assign(pain=make(visits)))


def test_a_likely_code_for_missing_is_queried(visits, read):
    visits.loc[[3, 9], "pain"] = -999
    with pytest.warns(UserWarning, match=r"'pain' is -999 in 2 rows.*na_values=\[-999\]"):
        assert "-999" in str(read(visits).account)
    visits["pain"] = np.random.default_rng(1).permutation(np.arange(60, 100))
    assert not read(visits).account.notes
