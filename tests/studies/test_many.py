import os
import warnings
from functools import partial
from itertools import count

import numpy as np
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info

import pymc_dcg as dcg

QUICK = {"draws": 10, "tune": 5, "chains": 1, "progressbar": False}
pytestmark = pytest.mark.filterwarnings("ignore:.* fits? warned")


def test_draws_depend_on_the_seed_and_key_but_not_on_the_engine_or_order(make_model):
    def found(idata):
        return (
            idata.posterior["beta"].values,
            os.getpid(),
            {pool["num_threads"] for pool in threadpool_info()},
        )

    models = {"first": make_model(), "second": make_model}
    run = partial(dcg.fit_many, reduce=found, random_seed=1, **QUICK)
    here, local = run(models, cores=1), run(dict(reversed(models.items())), cores=2)
    cluster = LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster, set_as_default=False) as client:
        remote, workers = run(models, client=client), set(client.run(os.getpid).values())

    assert list(here) == list(remote) == ["first", "second"]
    assert list(local) == ["second", "first"]
    for key in models:
        np.testing.assert_array_equal(here[key][0], local[key][0])
        np.testing.assert_array_equal(here[key][0], remote[key][0])
        assert here[key][1] == os.getpid() != local[key][1]
        assert remote[key][1] in workers
        assert here[key][2] == local[key][2] == remote[key][2] == {1}
    assert not np.array_equal(here["first"][0], here["second"][0])
    assert not np.array_equal(here["first"][0], run(models, cores=1, random_seed=2)["first"][0])


def test_a_worker_that_dies_or_a_task_that_cannot_be_sent_loses_no_other_fit(make_model):
    unsendable = (number for number in range(3))
    models = {
        "before": make_model,
        "dies": lambda: os._exit(1),
        "unsent": lambda: unsendable,
        "after": make_model,
    }
    with pytest.warns(UserWarning, match="2 of 4 fits failed"):
        fits = dcg.fit_many(models, cores=2, **QUICK)
    assert list(fits) == ["before", "after"]
    assert "TerminatedWorkerError" in fits.failures["dies"]
    assert "pickle" in fits.failures["unsent"]
    assert dcg.edge_summary(fits["after"])["probability"].max() == 1


def test_a_failed_fit_is_reported_and_loses_no_other(make_model):
    models = [make_model(), partial(make_model, covariates=["age"]), "a model", make_model()]
    with pytest.warns(UserWarning, match="2 of 4 fits failed.*'age'"):
        fits = dcg.fit_many(models, cores=1, **QUICK)
    assert list(fits) == [0, 3]
    assert "Expected a LongitudinalModel" in fits.failures[2]
    assert fits[3].posterior.sizes["draw"] == 10
    with pytest.raises(KeyError, match="The fit 1 failed with ValueError"):
        fits[1]


def test_an_iterable_is_read_as_it_is_needed_and_may_fail_part_way(make_model):
    made = []

    def models():
        for _ in range(2):
            made.append(make_model())
            yield made[-1]
        raise OSError("no third table")

    with pytest.warns(UserWarning, match="no third table.*no later model"):
        fits = dcg.fit_many(models(), reduce=lambda _: len(made), cores=1, **QUICK)
    assert fits == {0: 1, 1: 2}
    assert list(fits.failures) == [2]


def test_each_fits_warnings_are_kept_and_summed_up_once(make_model):
    def complain(idata):
        warnings.warn("looks odd", stacklevel=1)

    with pytest.warns(UserWarning, match="2 of 2 fits warned") as caught:
        fits = dcg.fit_many([make_model] * 2, reduce=complain, cores=1, **QUICK)
    assert len(caught) == 1
    assert [messages[-1] for messages in fits.warnings.values()] == ["looks odd"] * 2


@pytest.mark.parametrize("draw", [2, 12], ids=["tuning", "sampling"])
def test_ctrl_c_keeps_the_finished_fits_and_starts_no_more(make_model, monkeypatch, draw):
    advance, calls = dcg.LongitudinalStep.advance, count()

    def interrupted(step):
        if next(calls) == QUICK["tune"] + QUICK["draws"] + draw:
            raise KeyboardInterrupt
        return advance(step)

    monkeypatch.setattr(dcg.LongitudinalStep, "advance", interrupted)
    with pytest.warns(UserWarning, match="Interrupted after 1 fit"):
        fits = dcg.fit_many([make_model] * 3, cores=1, **QUICK)
    assert list(fits) == [0]


def test_the_progress_bar_counts_fits(make_model, capsys):
    dcg.fit_many([make_model], **QUICK | {"progressbar": True})
    assert "1/1" in capsys.readouterr().err
    assert dcg.fit_many([], **QUICK) == {}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cores": 0}, "cores must be"),
        ({"draws": 0}, "draws must be"),
        ({"cores": 2, "client": object()}, "not both"),
        ({"reduce": "mean"}, "must be a function"),
        ({"checkpoint": "fit.nc"}, "share one checkpoint"),
    ],
)
def test_settings_that_would_spoil_every_fit_are_refused(make_model, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dcg.fit_many([make_model], **settings)


def test_one_model_is_not_many(make_model):
    with pytest.raises(TypeError, match="list or a mapping"):
        dcg.fit_many(make_model())
