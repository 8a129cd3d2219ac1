"""The one exception that is shown without a traceback, and help in wording it."""

import difflib
from collections.abc import Iterable


class FairfoldError(Exception):
    """A fault that the user can mend. The message says where it lies and what to do."""


def unknown(what: str, name: object, known: Iterable[object]) -> str:
    """Say that `name` is not a known `what`, with the nearest match and the valid choices."""
    choices = [str(choice) for choice in known]
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    suggestion = f" Did you mean '{folded[nearest[0]]}'?" if nearest else ""
    return f"unknown {what} '{name}'.{suggestion} Choose from: {', '.join(choices)}."


def counted(number: int, noun: str) -> str:
    """`1 edge`, `1,200 edges`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
