"""Relational templates as text: `COUNT ON cites in + AVERAGE OF probabilities`.

Planning checks them, so this module loads no numeric library.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from fairfold.errors import unknown

AGGREGATORS = ("COUNT", "AVERAGE", "MIN", "MAX", "EXISTS")
VALUES = ("labels", "probabilities")
DIRECTIONS = ("out", "in", "both")
NONE = "none"

_OF_NUMBERS = ("AVERAGE", "MIN", "MAX")
_FORM = "AGGREGATOR [OF labels|probabilities] [ON link] [out|in|both]"


@dataclass(frozen=True)
class Term:
    """One aggregate of the neighbours' predictions, which gives a feature for each class."""

    aggregator: str
    values: str = "labels"
    """What is aggregated: the predicted `labels` or the class `probabilities`."""
    link: str | None = None
    """The link type to follow. None stands for one term for each type."""
    direction: str | None = None
    """The direction to follow. None stands for one term for `out` and one for `in`."""

    def __str__(self) -> str:
        words = [self.aggregator]
        if self.values != "labels":
            words += ["OF", self.values]
        if self.link is not None:
            words += ["ON", shlex.quote(self.link)]
        if self.direction is not None:
            words.append(self.direction)
        return " ".join(words)


def parse(template: object) -> tuple[Term, ...]:
    """Return the distinct terms of a template, or raise a ValueError that explains the fault."""
    if not isinstance(template, str):
        raise ValueError(f"a template is text, `{_FORM}` or several joined by +, not {template!r}.")
    words = shlex.shlex(template, posix=True, punctuation_chars="+")
    words.whitespace_split, words.commenters = True, ""
    try:
        runs = groupby(list(words), key=lambda word: word == "+")
    except ValueError:
        raise ValueError(f"a quote is never closed in the template {template!r}.") from None
    terms = [_term(list(run)) for is_plus, run in runs if not is_plus]
    if not terms:
        raise ValueError(f"the template is empty. Write `{_FORM}`.")
    return tuple(dict.fromkeys(terms))


def as_text(terms: Sequence[Term]) -> str:
    return " + ".join(map(str, terms))


def checked(template: object) -> str:
    """Check a template, and return it in canonical form for a model definition."""
    return as_text(parse(template))


def checked_for_graphs(template: object) -> str:
    """Check an ensemble's template, and return it in canonical form.

    An ensemble may have the template `none`, and has only one kind of neighbour.
    """
    if template == NONE:
        return NONE
    if any(term.link or term.direction for term in parse(template)):
        raise ValueError(
            "a graph's neighbours are its nearest training graphs, so a term takes neither a link "
            "nor a direction. Write `AGGREGATOR [OF labels|probabilities]`."
        )
    return checked(template)


def check_for_numbers(template: str) -> None:
    """Raise a ValueError if an ensemble's template has a term that only classes allow."""
    for term in () if template == NONE else parse(template):
        if term.aggregator not in _OF_NUMBERS or term.values != "labels":
            raise ValueError(f"`{term}` is for classes. For numbers: {', '.join(_OF_NUMBERS)}.")


def _term(words: list[str]) -> Term:
    term, rest = Term(_one_of("aggregator", words[0], AGGREGATORS)), words[1:]
    if len(rest) > 1 and rest[0].upper() == "OF":
        term, rest = replace(term, values=_one_of("values", rest[1], VALUES)), rest[2:]
    if len(rest) > 1 and rest[0].upper() == "ON":
        term, rest = replace(term, link=rest[1]), rest[2:]
    if len(rest) > 1 or (rest and rest[0].upper() in ("OF", "ON")):
        raise ValueError(f"expected `{_FORM}`, found {' '.join(words)!r}. Join terms with +.")
    return replace(term, direction=_one_of("direction", rest[0], DIRECTIONS)) if rest else term


def _one_of(what: str, word: str, choices: Sequence[str]) -> str:
    """Return the choice that equals `word` but for case. `what` names it in an error."""
    for choice in choices:
        if choice.casefold() == word.casefold():
            return choice
    raise ValueError(unknown(what, word, choices))
