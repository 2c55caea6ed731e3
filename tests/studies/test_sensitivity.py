import pymc as pm
import pytest

import pymc_dcg as dcg

QUICK = {"draws": 300, "tune": 50, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
pytestmark = pytest.mark.filterwarnings("ignore:.* fits? warned")


def test_only_the_weak_edge_changes_its_verdict(make_model):
    def rate(value):
        return dcg.Priors(dcg.SpikeSlab(0.1, probabilities={("c", "b"): value}), dcg.Laplace())

    table = dcg.prior_sensitivity(make_model, {"doubting": rate(1e-4), "hopeful": rate(0.99)}, **QUICK)
    assert list(table) == ["doubting", "hopeful", "spread", "verdict_changes", "mixed"]
    assert list(table["verdict_changes"]) == [True] + [False] * 5
    weak = table.iloc[0]
    assert weak.name == ("c", "b", 0)
    assert weak["spread"] == weak["hopeful"] - weak["doubting"] > 0.5
    assert table.loc[("a", "b", 0), ["doubting", "hopeful"]].min() > 0.95
    assert table.loc[("a", "b", 0), "mixed"]


def test_a_prior_that_does_not_suit_the_model_stops_the_study_before_any_fit(make_model):
    priors = {"default": dcg.Priors(), "typo": dcg.Priors(noise={"z": dcg.Laplace()})}
    with pytest.raises(ValueError, match="Unknown noise 'z'"):
        dcg.prior_sensitivity(make_model, priors)


def test_fits_that_all_fail_say_why(make_model):
    class Broken:
        def create_variables(self, name, candidates):
            return pm.Normal(name, dims=candidates.dims)

    priors = {"default": dcg.Priors(), "broken": dcg.Priors(Broken())}
    with (
        pytest.warns(UserWarning, match="failed"),
        pytest.raises(RuntimeError, match="must return EdgeVariables"),
    ):
        dcg.prior_sensitivity(make_model, priors, **QUICK | {"draws": 5})


def test_mistaken_arguments_are_explained(make_model):
    with pytest.raises(TypeError, match="partial"):
        dcg.prior_sensitivity(make_model(), {"a": dcg.Priors(), "b": dcg.Priors()})
    with pytest.raises(ValueError, match="two priors"):
        dcg.prior_sensitivity(make_model, [dcg.Priors(), dcg.Priors()])
    with pytest.raises(ValueError, match="own column 'spread'"):
        dcg.prior_sensitivity(make_model, {"a": dcg.Priors(), "spread": dcg.Priors()})
