"""Names as users type them, and messages for those that match nothing."""

from collections.abc import Iterable, Set
from difflib import get_close_matches

MOST_LISTED = 8


def listed(values: Iterable[object], most: int = MOST_LISTED) -> str:
    """Quote the first few values and count the rest.

    Examples
    --------
    >>> listed("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun: ``1 row``, ``2 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown_name(name: object, known: Iterable[object], role: str) -> ValueError:
    """Return the error for a name that is not among the known ones, with the likeliest match.

    Examples
    --------
    >>> print(unknown_name("Slep", ["mood", "sleep"], "outcome"))
    Unknown outcome 'Slep'. Did you mean 'sleep'? The choices are 'mood', 'sleep'.
    """
    choices = [str(choice) for choice in known]
    folded = {choice.strip().casefold(): choice for choice in choices}
    matches = get_close_matches(str(name).strip().casefold(), folded, n=1)
    guess = f" Did you mean {folded[matches[0]]!r}?" if matches else ""
    offer = f"The choices are {listed(choices, most=25)}." if choices else "There are none to choose from."
    return ValueError(f"Unknown {role} {str(name)!r}.{guess} {offer}")


def as_names(names: object) -> tuple[str, ...]:
    """Return None, one label or a collection of labels as a tuple of names."""
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Iterable):
        return (str(names),)
    texts = [str(name) for name in names]
    # A set of strings iterates in another order in every process.
    return tuple(sorted(texts) if isinstance(names, Set) else texts)
