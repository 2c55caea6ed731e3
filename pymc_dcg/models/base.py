"""What both models share: describe, build, fit."""

import os
from abc import ABC, abstractmethod
from textwrap import indent
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pymc.sampling.mcmc import assign_step_methods

from pymc_dcg.inference.sampling import Fit
from pymc_dcg.models.hyperpriors import data
from pymc_dcg.models.priors import Priors
from pymc_dcg.reports.arguments import check_count
from pymc_dcg.schema import DESCRIPTION_DIM, read_description, write_description


class GraphModel(ABC):
    """A model is a checked description. ``build`` states it in PyMC and ``fit`` samples it."""

    outcomes: tuple[str, ...]
    account: Any

    def __init__(self, priors: Priors | None) -> None:
        if not isinstance(priors, Priors | None):
            raise TypeError(
                f"priors= takes a Priors object, as in Priors(edges=..., noise=...), not {priors!r}."
            )
        self.priors = priors or Priors()

    @abstractmethod
    def build(self) -> pm.Model:
        """Return a new PyMC model, on which a bare ``pm.sample()`` picks the graph step."""

    @abstractmethod
    def _headline(self) -> list[str]:
        """The model's settings, for printing."""

    def fit(
        self,
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        cores: int | None = None,
        random_seed: Any = None,
        progressbar: bool = True,
        *,
        effort: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> xr.DataTree:
        """Sample the posterior, and warn if the run should not be trusted. Ctrl-C keeps the draws so far.

        Parameters
        ----------
        draws, tune : int
            For each chain. By default 1,000 and 500. A large model tunes for 100, and stops at 500 draws
            if its probable effects have an ESS of 420 by then. Chains that nearly agree at the most
            effort go on to 2,000.
        chains, random_seed, progressbar, **options
            As in ``pm.sample``. A seed gives the same draws on any number of cores.
        cores : int
            Chains run at once; by default as many as there are processors.
        effort : int
            Multiplies the work for each draw. By default it starts at 1, and if two or more chains of
            at least 500 draws mix too slowly they carry on with more, up to minutes in all.
        checkpoint : path
            Save the result there after each tenth of the draws, and resume from it if it exists.

        Returns
        -------
        DataTree
            ``posterior`` is in the table's units. Variables with a value for each subject or cell are
            in ``latent``, thinned if they are large; its attribute ``thinning`` says by how much.
        """
        return Fit(
            self.build(), draws, tune, chains, cores, random_seed, progressbar, effort, checkpoint, options
        ).run()

    def extend(
        self, idata: xr.DataTree, draws: int = 1000, cores: int | None = None, progressbar: bool = True
    ) -> xr.DataTree:
        """Return a new result: ``idata``, a fit of this model, with ``draws`` more draws in each chain."""
        read_description(idata)
        sizes, effort = idata["posterior"].sizes, int(idata.attrs.get("effort", 1))
        check_count("draws", draws)
        total = sizes["draw"] + draws
        return Fit(self.build(), total, None, sizes["chain"], cores, None, progressbar, effort, None, {}).run(
            idata
        )

    def _prior_lines(self) -> list[str]:
        return self.priors.lines()

    def _add_description(self, **entries: Any) -> None:
        """Record in the current model all that the reports need to know of it."""
        families = self.priors.noise_families(self.outcomes)
        description = write_description(
            outcomes=self.outcomes,
            priors=repr(self.priors),
            noise={name: family.label for name, family in zip(self.outcomes, families, strict=True)},
            account=self.account.to_dict(),
            account_text=str(self.account),
            **entries,
        )
        pm.modelcontext(None).add_coord(DESCRIPTION_DIM, [description])
        data("described", np.ones(1, np.int8), (DESCRIPTION_DIM,))

    def __repr__(self) -> str:
        model = self.build()
        steps = [
            f"{step.__name__}: {', '.join(model.values_to_rvs[value].name for value in values)}"
            for step, values in assign_step_methods(model)[1].items()
        ]
        sections = {
            type(self).__name__: self._headline(),
            "Data": [str(self.account)],
            "Priors": self._prior_lines(),
            "Steps": steps,
        }
        return "\n".join(f"{title}\n{indent('\n'.join(lines), '  ')}" for title, lines in sections.items())
