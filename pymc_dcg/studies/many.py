"""Many fits at once, on local processes or on a Dask cluster."""

import hashlib
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sized
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, NoReturn

import loky
import pymc as pm
import xarray as xr
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from pymc_dcg.data.names import counted, listed
from pymc_dcg.models.base import GraphModel
from pymc_dcg.reports.arguments import check_count

type Recipe = GraphModel | Callable[[], GraphModel]

# Warning filters and PyTensor's settings belong to the process, and a Dask worker may have several threads.
_ONE_FIT_AT_A_TIME = threading.Lock()


class Fits(dict):
    """The result of each fit that finished, by its key, in the order of the models.

    Attributes
    ----------
    failures : dict
        The traceback of each fit that failed.
    warnings : dict
        The messages of each fit that warned, such as that its chains disagree.
    """

    def __init__(self) -> None:
        self.failures: dict[Hashable, str] = {}
        self.warnings: dict[Hashable, list[str]] = {}

    def __missing__(self, key: Hashable) -> None:
        if key in self.failures:
            raise KeyError(f"The fit {key!r} failed with {_last_line(self.failures[key])}")
        raise KeyError(key)

    def notes(self) -> dict[Hashable, Any]:
        """The failures and warnings, as the ``attrs`` of a table made from these fits."""
        return {"failures": self.failures, "warnings": self.warnings}

    def __repr__(self) -> str:
        return f"<Fits: {len(self):,} finished, {len(self.warnings):,} warned, {len(self.failures):,} failed>"


@dataclass(frozen=True, eq=False)
class _Task:
    position: int
    key: Hashable
    recipe: Recipe


class _Outcome(NamedTuple):
    position: int
    value: Any = None
    failure: str = ""
    warned: tuple[str, ...] = ()


def fit_many(
    models: Iterable[Recipe] | Mapping[Any, Recipe],
    *,
    reduce: Callable[[xr.DataTree], Any] | None = None,
    cores: int | None = None,
    client: Any = None,
    random_seed: Any = None,
    progressbar: bool = True,
    **options: Any,
) -> Fits:
    """Fit many models, each on one core. A fit that fails, or Ctrl-C, loses none that have finished.

    Parameters
    ----------
    models : mapping or iterable
        Models, or functions of no arguments that make one in the worker. An iterable is read only
        as workers come free, and its keys are 0, 1, 2 and so on.
    reduce : function, optional
        Applied to each result in the worker, so that only what it returns is sent back and kept.
    cores : int, optional
        Local processes; by default one for each processor. With 1, fits run in this process.
    client : dask.distributed.Client, optional
        Run on its cluster instead.
    random_seed : int or Generator, optional
        Each fit's seed comes from this and the text of its key, whatever the engine or the order.
    progressbar : bool
    **options
        Passed to each model's ``fit``, such as ``draws``, ``tune`` and ``chains``.

    Returns
    -------
    Fits
        A dict of results by key, with ``failures`` and ``warnings``. One warning sums up each of those.
    """
    _check_settings(models, reduce, cores, client, options)
    total = len(models) if isinstance(models, Sized) else None
    cores = min(cores or loky.cpu_count(), total or sys.maxsize)
    fitter = _Fitter(int(pm.util.get_random_generator(random_seed).integers(2**62)), reduce, options)
    keys: list[Hashable] = []
    tasks, outcomes = _tasks(models, keys), []
    running: Iterator[_Outcome]
    if client is not None:
        running = _on_executor(
            partial(client.get_executor, pure=False), partial(_cluster_room, client), fitter, tasks
        )
    elif cores > 1:
        running = _on_executor(partial(loky.get_reusable_executor, cores), lambda: cores, fitter, tasks)
    else:
        running = map(fitter, tasks)
    with tqdm(total=total, unit="fit", disable=not progressbar) as bar:
        try:
            for outcome in running:
                outcomes.append(outcome)
                bar.update()
        except KeyboardInterrupt:
            warnings.warn(f"Interrupted after {counted(len(outcomes), 'fit')}.", stacklevel=2)
    return _gather(outcomes, keys)


def fit_to_compare(
    models: Mapping[str, GraphModel], reduce: Callable[[xr.DataTree], Any], options: dict[str, Any]
) -> Fits:
    """``fit_many`` for a comparison, which takes two fits at least."""
    fits = fit_many(models, reduce=reduce, **options)
    if len(fits) < 2:
        raise RuntimeError("\n".join(["Too few fits finished to compare.", *fits.failures.values()]))
    return fits


def _check_settings(models: Any, reduce: Any, cores: Any, client: Any, options: dict[str, Any]) -> None:
    """Refuse what would make every fit fail, or go wrong."""
    if isinstance(models, str) or not isinstance(models, Iterable):
        raise TypeError(f"fit_many takes a list or a mapping of models, not one {type(models).__name__}.")
    if not (reduce is None or callable(reduce)):
        raise TypeError(f"reduce={reduce!r} must be a function of a result, such as dcg.edge_summary.")
    if cores is not None:
        check_count("cores", cores)
        if client is not None:
            raise ValueError("Give cores= or client=, not both: a cluster has its own workers.")
    if "checkpoint" in options:
        raise ValueError("The fits would all share one checkpoint. To save each result, do so in reduce=.")
    for name, least in {"draws": 1, "tune": 0, "chains": 1}.items():
        check_count(name, options.get(name, least), least)


@dataclass(frozen=True, eq=False)
class _Fitter:
    """What a worker does with a task."""

    seed: int
    reduce: Callable[[xr.DataTree], Any] | None
    options: dict[str, Any]

    def __call__(self, task: _Task) -> _Outcome:
        with _ONE_FIT_AT_A_TIME, threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                outcome = _Outcome(task.position, self._fit(task))
            except Exception:
                outcome = _Outcome(task.position, failure=traceback.format_exc())
        warned = tuple(str(one.message) for one in caught if issubclass(one.category, UserWarning))
        if any(message.startswith("Interrupted") for message in warned):
            raise KeyboardInterrupt  # a fit takes Ctrl-C to be meant for itself alone
        return outcome._replace(warned=warned)

    def _fit(self, task: _Task) -> Any:
        model = task.recipe() if callable(task.recipe) else task.recipe
        if not isinstance(model, GraphModel):
            raise TypeError(f"Expected a LongitudinalModel or a FunctionalModel, not {type(model).__name__}.")
        seed = int.from_bytes(hashlib.sha256(f"{self.seed} {task.key}".encode()).digest()[:7])
        idata = model.fit(cores=1, random_seed=seed, progressbar=False, **self.options)
        return idata if self.reduce is None else self.reduce(idata)


def _tasks(models: Iterable[Recipe] | Mapping[Any, Recipe], keys: list[Hashable]) -> Iterator[_Task]:
    """Yield a task for each model and note its key. If the iterable itself fails, so does one last task."""
    try:
        for key, recipe in models.items() if isinstance(models, Mapping) else enumerate(models):
            keys.append(key)
            yield _Task(len(keys) - 1, key, recipe)
    except Exception as error:
        keys.append(len(keys))
        reason = f"{error!r} ended the iterable, so no later model was made or fitted."
        yield _Task(len(keys) - 1, keys[-1], partial(_fail, reason))


def _fail(reason: str) -> NoReturn:
    raise RuntimeError(reason)


def _cluster_room(client: Any) -> int:
    """More than its threads, since an adaptive cluster grows only while tasks wait."""
    return 2 * max(1, sum(client.nthreads().values()))


def _on_executor(
    executor: Callable[[], Executor], room: Callable[[], int], fitter: _Fitter, tasks: Iterator[_Task]
) -> Iterator[_Outcome]:
    """Keep ``room()`` tasks in flight, and yield outcomes as they come.

    A worker that dies can take the tasks of others with it, so each that is lost gets one more try, alone.
    """
    flying: dict[Future, _Task] = {}
    lost: list[_Task] = []
    try:
        while True:
            if not lost:
                flying |= {
                    _submit(executor, fitter, task): task
                    for task in islice(tasks, max(0, room() - len(flying)))
                }
            if flying:
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    task = flying.pop(future)
                    if future.exception() is None:
                        yield future.result()
                    else:
                        lost.append(task)
            elif lost:
                task = lost.pop()
                try:
                    yield _submit(executor, fitter, task).result()
                except Exception:
                    yield _Outcome(task.position, failure=traceback.format_exc())
            else:
                return
    finally:
        for future in flying:
            future.cancel()


def _submit(executor: Callable[[], Executor], fitter: _Fitter, task: _Task) -> Future:
    try:
        return executor().submit(fitter, task)
    except Exception as error:  # Dask finds out here that a task cannot be sent
        future: Future = Future()
        future.set_exception(error)
        return future


def _gather(outcomes: list[_Outcome], keys: list[Hashable]) -> Fits:
    fits = Fits()
    for outcome in sorted(outcomes, key=lambda outcome: outcome.position):
        key = keys[outcome.position]
        if outcome.failure:
            fits.failures[key] = outcome.failure
        else:
            fits[key] = outcome.value
        if outcome.warned:
            fits.warnings[key] = list(outcome.warned)
    for verb, attribute, first in [
        ("failed", "failures", _last_line),
        ("warned", "warnings", lambda messages: messages[0]),
    ]:
        if found := getattr(fits, attribute):
            warnings.warn(
                f"{len(found):,} of {counted(len(outcomes), 'fit')} {verb} ({listed(found)}); "
                f"see the result's {attribute}. The first: {first(next(iter(found.values())))}",
                stacklevel=3,
            )
    return fits


def _last_line(trace: str) -> str:
    return trace.strip().splitlines()[-1]
