"""The answer of one check."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

MOST_NAMES_LISTED = 5


@dataclass(frozen=True)
class Verdict:
    """What a check found, and what to do about it.

    Attributes
    ----------
    name : str
    status : {"pass", "note", "fail"}
        A note limits what can be read from the result. A failure means it should not be trusted.
    message, remedy : str
    """

    name: str
    status: Literal["pass", "note", "fail"]
    message: str
    remedy: str = ""

    @property
    def ok(self) -> bool:
        return self.status != "fail"


def listed(items: Sequence[str]) -> str:
    """Return the first few items as text, and say how many more there are."""
    more = len(items) - MOST_NAMES_LISTED
    return ", ".join(items[:MOST_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")
