"""A whole fit: run the chains, work harder while they disagree, and carry on from an earlier result."""

import logging
import math
import os
import warnings
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pymc as pm
import xarray as xr

from pymc_dcg.inference.recording import check_result_size, last_values, latent_thinning, run_chains
from pymc_dcg.inference.step import graph_step
from pymc_dcg.inference.storage import append_draws, check_same_model, compress, save_atomically
from pymc_dcg.reports.arguments import check_count
from pymc_dcg.reports.convergence import WANTED_ESS, WANTED_GAP, effort_shortfall, least_effect_ess
from pymc_dcg.reports.edges import EdgeDraws
from pymc_dcg.reports.verdicts import brief_warning

_log = logging.getLogger("pymc")

_RETUNE, _LEAST_RETUNE = 200, 30  # draws in which a chain that carries on relearns where to spend its moves
_MOST_GROWTH = 6  # of the effort in one round, as a short run can overstate the need many times
_CHECKPOINTS = 10
_LONGEST_DRAW = 0.08  # seconds, at the most effort
_USUAL_RUN, _SHORT_RUN = (1000, 500), (500, 100)  # draws and tuning
_DEAR_DRAW = 0.025  # seconds; past this, a default fit tries the short run first
_FEWEST_DRAWS_TO_JUDGE = 500
_HOPELESS_GAP = 0.4  # between chains; twice the draws would still leave them disagreeing


@dataclass
class Fit:
    """The settings of ``GraphModel.fit``."""

    model: pm.Model
    asked_draws: int | None
    asked_tune: int | None
    chains: int
    cores: int | None
    random_seed: Any
    progressbar: bool
    effort: int | None
    checkpoint: str | os.PathLike[str] | None
    options: dict[str, Any]

    def __post_init__(self) -> None:
        self.step, self.processes = graph_step(self.model), self.cores or joblib.cpu_count()
        draws, tune = _SHORT_RUN if self.step.draw_seconds > _DEAR_DRAW else _USUAL_RUN
        self.draws = draws if self.asked_draws is None else self.asked_draws
        self.tune = tune if self.asked_tune is None else self.asked_tune
        for name, least in {"draws": 1, "tune": 0, "chains": 1, "cores": 1, "effort": 1}.items():
            if (value := getattr(self, name)) is not None or name == "chains":
                check_count(name, value, least)
        check_result_size(self.model, self.draws, self.chains)
        if self.checkpoint is not None and not Path(self.checkpoint).parent.is_dir():
            raise ValueError(f"The folder of checkpoint={str(self.checkpoint)!r} does not exist.")
        self.seed = self.random_seed
        if not isinstance(self.seed, Integral):
            self.seed = pm.util.get_random_generator(self.seed).integers(2**62)

    def run(self, idata: xr.DataTree | None = None) -> xr.DataTree:
        """Sample until the result, which may already hold some, has ``draws`` draws."""
        if idata is None and self.checkpoint is not None and Path(self.checkpoint).exists():
            idata = xr.load_datatree(self.checkpoint)
        if idata is not None:
            check_same_model(idata, self.model)
            self.seed = idata.attrs["random_seed"]
        if min(self.chains, self.processes) > 1:
            self.step.warm_up()
        idata, interrupted = self._rounds(idata)
        chains, draws = (idata["posterior"].sizes[dim] for dim in ("chain", "draw"))
        if interrupted:
            warnings.warn(
                f"Interrupted: the result has {draws} draws in each of {chains} chains. model.extend(idata) "
                "adds more.",
                stacklevel=3,
            )
        if message := brief_warning(idata):
            warnings.warn(message, stacklevel=3)
        return idata

    def _rounds(self, idata: xr.DataTree | None) -> tuple[xr.DataTree, bool]:
        """The result, and whether Ctrl-C cut it short."""
        while True:
            made = 0 if idata is None else idata["posterior"].sizes["draw"]
            effort = (self.effort or 1) if idata is None else int(idata.attrs["effort"])
            if idata is not None and made >= self.draws and self.asked_draws is None:
                self.draws = self._wanted_draws(EdgeDraws(idata), effort)
            if idata is not None and made >= self.draws:
                if (raised := self._raised_effort(idata, effort)) == effort:
                    return idata, False
                made, effort = 0, raised  # the draws so far become warm-up
            count = min(self.draws - made, math.ceil(self.draws / (_CHECKPOINTS if self.checkpoint else 1)))
            try:
                more = self._stretch(idata, made, count, effort)
            except KeyboardInterrupt:
                if idata is None:
                    raise
                return idata, True
            chains = self.chains if idata is None else idata["posterior"].sizes["chain"]
            if (more["posterior"].sizes["chain"], more["posterior"].sizes["draw"]) != (chains, count):
                can_join = made and more["posterior"].sizes["chain"] == chains
                return (more if idata is None else append_draws(idata, more) if can_join else idata), True
            idata = append_draws(idata, more) if idata is not None and made else more
            if self.checkpoint is not None:
                save_atomically(idata, Path(self.checkpoint))

    def _stretch(self, before: xr.DataTree | None, made: int, count: int, effort: int) -> xr.DataTree:
        options = {"chains": self.chains, "random_seed": int(self.seed), "tune": self.tune} | self.options
        if before is not None:
            starts = last_values(before)
            options |= {
                "chains": len(starts),
                "initvals": starts,
                "tune": min(self.tune, max(_RETUNE // effort, _LEAST_RETUNE)),
            }
            options["random_seed"] = np.random.default_rng([int(self.seed), effort, made])
        thinning = latent_thinning(self.model, self.draws, options["chains"])
        if before is not None and made and "latent" in before.children:
            thinning = int(before["latent"].attrs["thinning"])
        self.step.effort = effort
        options = {
            "draws": count,
            "cores": self.processes,
            "progressbar": self.progressbar,
            "quiet": not self.progressbar,
        } | options
        idata = run_chains(self.model, self.step, thinning=thinning, first_draw=made, **options)
        idata.attrs |= {"random_seed": int(self.seed), "effort": effort}
        return compress(idata)

    @property
    def _most_effort(self) -> int:
        return int(_LONGEST_DRAW / self.step.draw_seconds)

    def _can_double(self, effort: int) -> bool:
        return 2 * effort <= self._most_effort

    def _wanted_draws(self, edges: EdgeDraws, effort: int) -> int:
        """The length of a default fit, in the light of its draws so far."""
        is_at_most_effort = self.effort is None and effort > 1 and not self._can_double(effort)
        if is_at_most_effort and WANTED_GAP < edges.chain_gap.max() < _HOPELESS_GAP:
            return 2 * _USUAL_RUN[0]
        is_too_short = self.draws < _USUAL_RUN[0] and least_effect_ess(edges) < WANTED_ESS
        return _USUAL_RUN[0] if is_too_short else self.draws

    def _raised_effort(self, idata: xr.DataTree, effort: int) -> int:
        can_judge = self.chains > 1 and self.draws >= _FEWEST_DRAWS_TO_JUDGE
        if self.effort or not can_judge or not self._can_double(effort):
            return effort
        if (shortfall := effort_shortfall(idata)) <= 1:
            return effort
        wanted = max(2 * effort, math.ceil(min(1.5 * shortfall, _MOST_GROWTH) * effort))
        raised = self._most_effort if 1.5 * wanted > self._most_effort else wanted
        if self.progressbar:
            _log.info(f"The chains do not agree closely enough yet. Carrying on with effort={raised}.")
        return raised
