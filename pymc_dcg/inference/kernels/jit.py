"""How kernels are compiled and cached."""

import hashlib
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import is_jitted


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with exact IEEE arithmetic, in which infinite log-odds keep their meaning."""
    return _compile(function, fastmath=False)


def vector_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a loop over finite numbers, letting the compiler reorder sums to vectorise it."""
    return _compile(function, fastmath=True)


def _compile[F: Callable[..., Any]](function: F, fastmath: bool) -> F:
    # numba notices edits to a kernel's own file only. The cache is filed under the qualified name,
    # so a digest there also renews it when a kernel that this one calls has changed.
    function.__qualname__ += f"_{_source_digest(function.__module__)}"
    # Only other kernels call a private one, so it can do without the wrapper that Python needs.
    wrappers = {"no_cfunc_wrapper": True, "no_cpython_wrapper": function.__name__.startswith("_")}
    compiled = numba.njit(function, fastmath=fastmath, error_model="numpy", **wrappers)
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled.enable_caching()
    return cast(F, compiled)


@cache
def _source_digest(name: str) -> str:
    module = sys.modules[name]
    imported = {value.__module__ for value in vars(module).values() if is_jitted(value)} - {name}
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    for other in sorted(imported):
        digest.update(_source_digest(other).encode())
    return digest.hexdigest()[:8]


class _CompilingNotice(event.Listener):
    """Says once why the first run is slow. numba raises this event only when its cache has nothing."""

    told = False

    def on_start(self, happening: Any) -> None:
        if not self.told and str(happening.data["dispatcher"].__module__).startswith(__package__):
            _CompilingNotice.told = True
            print(
                "pymc-dcg is compiling its sampler. This takes about a minute, the first time only.",
                file=sys.stderr,
            )

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _CompilingNotice())


@contextmanager
def compiling_meanwhile(run_kernels: Callable[[], None]) -> Iterator[None]:
    """Have a forked process put other kernels in the cache, since numba compiles on one core only."""
    if sys.platform != "linux":  # elsewhere a fork is unsafe
        yield
        return

    def help_quietly() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        _CompilingNotice.told = True
        run_kernels()

    helper = multiprocessing.get_context("fork").Process(target=help_quietly, daemon=True)
    helper.start()
    try:
        yield
        helper.join()
    finally:
        helper.kill()
