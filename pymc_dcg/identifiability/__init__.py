"""Equivalence classes and instruments, on networkx and numpy alone."""

from pymc_dcg.identifiability.blocks import BlockCheck
from pymc_dcg.identifiability.check import GraphCheck
from pymc_dcg.identifiability.component import Count
from pymc_dcg.identifiability.dispatch import check_identifiability
from pymc_dcg.identifiability.equivalence import SearchLimitError

__all__ = ["BlockCheck", "Count", "GraphCheck", "SearchLimitError", "check_identifiability"]
