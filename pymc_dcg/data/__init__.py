"""Tables and curves as checked arrays, with an account of what was used."""

from pymc_dcg.data.account import Account
from pymc_dcg.data.panel import Panel, read_panel

__all__ = ["Account", "Panel", "read_panel"]
