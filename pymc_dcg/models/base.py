"""What both models share: describe, build, fit."""

from abc import ABC, abstractmethod
from textwrap import indent
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pymc.sampling.mcmc import assign_step_methods

from pymc_dcg.inference.sampling import sample
from pymc_dcg.models.hyperpriors import data
from pymc_dcg.models.priors import Priors
from pymc_dcg.schema import DESCRIPTION_DIM, write_description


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
        draws: int = 1000,
        tune: int = 500,
        chains: int = 4,
        cores: int | None = None,
        random_seed: Any = None,
        progressbar: bool = True,
        **options: Any,
    ) -> xr.DataTree:
        """Sample the posterior, and warn if the run should not be trusted.

        Parameters
        ----------
        draws, tune, chains, random_seed, progressbar, **options
            As in ``pm.sample``. A seed gives the same draws on any number of cores.
        cores : int
            Chains run at once; by default as many as there are processors.

        Returns
        -------
        DataTree
            ``posterior`` is in the table's units. Variables with a value for each subject or cell are
            in ``latent``, thinned if they are large; its attribute ``thinning`` says by how much.
        """
        return sample(self.build(), draws, tune, chains, cores, random_seed, progressbar, **options)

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
