"""Conjunctive normal form, by distribution. An existential is a disjunction over its domain."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from fairfold.data.logic.formulas import (
    Atom,
    Connective,
    Constant,
    Formula,
    Not,
    Quantified,
    Term,
    replaced,
)
from fairfold.data.logic.world import EQUALS

Signed = tuple[Atom, bool]
Clause = tuple[Signed, ...]

HUGE = 1e100
"""No size is counted beyond it."""


class Size(NamedTuple):
    clauses: float
    literals: float


def clauses(formula: Formula, domains: Mapping[str, int]) -> list[Clause]:
    """Without repeats and tautologies. `domains` has the number of constants of each type."""
    found = _Converter(domains).convert(formula, True, {})
    return list({frozenset(clause): clause for clause in found}.values())


def united(found: list[Clause]) -> list[tuple[Clause, float]]:
    """The clauses of a soft formula, each with its part of the weight.

    As in Alchemy, the parts are equal, and two or more unit clauses stay together: they become
    the one clause that is their negation, with the opposite weight.
    """
    units = [clause[0] for clause in found if len(clause) == 1]
    signed = [(clause, 1) for clause in found if len(clause) != 1 or len(units) == 1]
    if len(units) > 1:
        signed.append((tuple((atom, not positive) for atom, positive in units), -1))
    return [(clause, sign / len(signed)) for clause, sign in signed]


def has_existential(formula: Formula, positive: bool | None = True) -> bool:
    """A negated universal is one. `positive` is None where the formula counts with both signs."""
    match formula:
        case Atom():
            return False
        case Not(body):
            return has_existential(body, None if positive is None else not positive)
        case Connective("=>", (condition, consequence)):
            return has_existential(Connective("v", (Not(condition), consequence)), positive)
        case Connective(symbol, parts):
            sign = None if symbol == "<=>" else positive
            return any(has_existential(part, sign) for part in parts)
        case Quantified(universal, _, body):
            return universal != positive or has_existential(body, positive)


def size(formula: Formula, domains: Mapping[str, int]) -> Size:
    """Before repeats and tautologies are removed. It is found without building any clause."""
    return _sizes(formula, domains)[0]


def _sizes(formula: Formula, domains: Mapping[str, int]) -> tuple[Size, Size]:
    """Of the formula, and of its negation."""
    match formula:
        case Atom():
            return Size(1, 1), Size(1, 1)
        case Not(body):
            plain, negated = _sizes(body, domains)
            return negated, plain
        case Quantified(universal, variable, body):
            plain, negated = _sizes(body, domains)
            copies = max(1, domains.get(variable.type, 0))
            if universal:
                return plain, _any([negated] * copies)
            return _any([plain] * copies), negated
        case Connective(symbol, parts):
            yes, no = zip(*(_sizes(part, domains) for part in parts), strict=True)
    if symbol == "^":
        return _all(yes), _any(no)
    if symbol == "v":
        return _any(yes), _all(no)
    if symbol == "=>":
        return _any([no[0], yes[1]]), _all([yes[0], no[1]])
    return _all([_any([no[0], yes[1]]), _any([yes[0], no[1]])]), _all([_any(yes), _any(no)])


def _all(parts: Iterable[Size]) -> Size:
    return Size(*(min(HUGE, sum(counts)) for counts in zip(*parts, strict=True)))


def _any(parts: Iterable[Size]) -> Size:
    def either(a: Size, b: Size) -> Size:
        literals = a.literals * b.clauses + b.literals * a.clauses
        return Size(min(HUGE, a.clauses * b.clauses), min(HUGE, literals))

    return reduce(either, parts)


class _Converter:
    def __init__(self, domains: Mapping[str, int]) -> None:
        self._domains = domains
        self._scopes = itertools.count(1)

    def convert(self, formula: Formula, positive: bool, bound: dict[Term, Term]) -> list[Clause]:
        match formula:
            case Atom(predicate, terms):
                return _literal(Atom(predicate, replaced(terms, bound)), positive)
            case Not(body):
                return self.convert(body, not positive, bound)
            case Connective("=>", (condition, consequence)):
                return self.convert(Connective("v", (Not(condition), consequence)), positive, bound)
            case Connective("<=>", (left, right)):
                right = right if positive else Not(right)
                ways = Connective("=>", (left, right)), Connective("=>", (right, left))
                return self.convert(Connective("^", ways), True, bound)
            case Connective(symbol, parts):
                sides = [self.convert(part, positive, bound) for part in parts]
                if (symbol == "^") == positive:
                    return list(itertools.chain.from_iterable(sides))
                return list(_distributed(sides))
            case Quantified(universal, variable, body):
                if universal == positive:
                    fresh = replace(variable, scope=next(self._scopes))
                    return self.convert(body, positive, bound | {variable: fresh})
                choices = (
                    Constant(at, variable.type) for at in range(self._domains[variable.type])
                )
                sides = [self.convert(body, positive, bound | {variable: one}) for one in choices]
                return list(_distributed(sides))


def _literal(atom: Atom, positive: bool) -> list[Clause]:
    """No clause is truth, and the empty clause is falsehood."""
    if atom.predicate == EQUALS:
        left, right = atom.terms
        if left == right or (isinstance(left, Constant) and isinstance(right, Constant)):
            return [] if (left == right) == positive else [()]
    return [((atom, positive),)]


def _distributed(sides: list[list[Clause]]) -> Iterator[Clause]:
    for choice in itertools.product(*sides):
        literals = dict.fromkeys(itertools.chain.from_iterable(choice))
        if not any((atom, False) in literals for atom, positive in literals if positive):
            yield tuple(literals)
