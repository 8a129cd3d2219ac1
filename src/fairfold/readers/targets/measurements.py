"""Reading a column of measurements, with its bounds, its units and its scale."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.data.labels import as_number, check_commas
from fairfold.errors import FairfoldError, listed
from fairfold.readers.files.label_parsing import BOUND_SIGNS, means_missing
from fairfold.readers.files.tabular import Table, normalised, unquoted
from fairfold.readers.targets.options import MOLAR_EXPONENTS

_SIGNS = {sign: sign for sign in ("=", "~", "<", "<=", ">", ">=")}
_SIGNS |= {"": "=", "==": "=", "≈": "~", "<<": "<", ">>": ">", "≤": "<=", "≥": ">="}
_UNIT_IN_HEADING = re.compile(r"(?<![^\W_])[munp]M(?![^\W_])|(?<=[(\[])M(?=[)\]])")
_DOSE_IN_HEADING = re.compile(r"(?<![^\W_])[\d.]+[ _]?[munp]M")
"""A concentration of its own, as in `IC50 at 10 uM ATP`, which is not the column's unit."""
_REVERSED = str.maketrans("<>", "><")


@dataclass(frozen=True)
class Measurements:
    """The numbers of one column, each with its relation to the true value."""

    name: str
    """The column's heading, with the scale if there is one."""
    numbers: Array
    """NaN where there is no number."""
    signs: Array
    """`=` for an exact number, `>` if the true value is greater, and so on."""

    @property
    def exact(self) -> Array:
        """The numbers, with NaN in place of each bound."""
        return np.where(self.signs == "=", self.numbers, np.nan)

    @property
    def is_bound(self) -> Array:
        return np.asarray((self.signs != "=") & ~np.isnan(self.numbers))

    def sides_of_bounds(self, threshold: float) -> Array:
        """Return 1 for each bound that means at least `threshold`, 0 for below, and else NaN."""
        above = np.isin(self.signs, (">", ">=")) & (self.numbers >= threshold)
        below = (self.signs == "<") & (self.numbers <= threshold)
        below |= (self.signs == "<=") & (self.numbers < threshold)
        return np.select([above, below], [1.0, 0.0], np.nan)


def read_measurements(
    table: Table, column: int, options: Json, repairs: Counter[str]
) -> Measurements:
    """Read a column of numbers, and put them on the `scale` that the options name.

    A bound has its sign in front, as in `>10000`, or in a column of relations, as in ChEMBL.
    """
    cells, name = table.column(column), table.name(column)
    signs, texts = ["="] * len(cells), [""] * len(cells)
    for row, cell in enumerate(cells):
        if not means_missing(cell):
            sign = cell[: len(cell) - len(cell.lstrip(BOUND_SIGNS))]
            texts[row] = cell.removeprefix(sign).strip()
            if sign not in _SIGNS or as_number(texts[row]) is None:
                raise FairfoldError(
                    f"{table.place(row)}: `{name}` must hold numbers, but this is {cell[:60]!r}. "
                    "Correct it, or leave it empty."
                )
            signs[row] = _SIGNS[sign]
    check_commas(texts, table.place)
    rows = [row for row, text in enumerate(texts) if text]
    for row, sign in _relations(table, column, rows).items():
        signs[row] = sign if signs[row] == "=" else signs[row]
    _check_units(table, column, rows, options.get("unit"))
    _note_pooled_types(table, column, rows, repairs)
    numbers = np.array([as_number(text) if text else np.nan for text in texts], np.float64)
    found = Measurements(name, numbers, np.array(signs, str))
    return _on_scale(found, table, options, repairs) if "scale" in options else found


def _on_scale(
    found: Measurements, table: Table, options: Json, repairs: Counter[str]
) -> Measurements:
    """Take logarithms. Numbers that have none are left out, unless they are most of the column."""
    has_none, is_positive = found.numbers <= 0, found.numbers > 0
    if has_none.sum() > is_positive.sum():
        raise FairfoldError(
            f"{table.place(int(has_none.argmax()))}: like most values of `{found.name}`, this one "
            "is not positive and has no logarithm. If they are logarithms, leave `scale` out."
        )
    repairs["labels of zero or less left out, since they have no logarithm"] += int(has_none.sum())
    logarithms = np.log10(np.where(is_positive, found.numbers, np.nan))
    if options["scale"] == "log10":
        return Measurements(f"log10({found.name})", logarithms, found.signs)
    signs = np.array([sign.translate(_REVERSED) for sign in found.signs], str)
    return Measurements(f"p({found.name})", MOLAR_EXPONENTS[options["unit"]] - logarithms, signs)


def _companion(table: Table, column: int, words: Sequence[str]) -> int | None:
    """Return the column that qualifies a column of numbers, and whose heading ends in `words`.

    For "units", that is `standard_units` beside `standard_value`, or `IC50 units` beside `IC50`.
    """
    stem = re.sub(r" ?\bvalue$", "", normalised(table.name(column)))
    return _headed(table, [f"{stem} {word}".strip() for word in words])


def _headed(table: Table, headings: Sequence[str]) -> int | None:
    return next((c for c, name in enumerate(table.header) if normalised(name) in headings), None)


def _qualifier(
    table: Table, column: int, words: Sequence[str], typical: Collection[str]
) -> int | None:
    """Return a column's companion, or else the column that is headed by one of the `words` alone.

    The latter must have a `typical` cell, and must not belong to a column `value`.
    """
    if (companion := _companion(table, column, words)) is not None:
        return companion
    if (bare := _headed(table, words)) is None or _headed(table, ["value"]) is not None:
        return None
    return bare if any(_plain(cell) in typical for cell in set(table.column(bare))) else None


def _plain(cell: str) -> str:
    """Return a relation or a unit in its usual spelling, or nothing if it is missing."""
    return "" if means_missing(cell) else unquoted(cell)


def _relations(table: Table, column: int, rows: Sequence[int]) -> dict[int, str]:
    """Return the sign that a column of relations gives each of the `rows`."""
    words = ("relation", "qualifier", "modifier", "operator")
    if (relations := _qualifier(table, column, words, _SIGNS.keys() - {""})) is None:
        return {}
    cells = [_plain(cell) for cell in table.column(relations)]
    for row in rows:
        if cells[row] not in _SIGNS:
            raise FairfoldError(
                f"{table.place(row)}: the relation of `{table.name(column)}` is "
                f"{cells[row][:60]!r}. Expected =, <, <=, >, >= or ~."
            )
    return {row: _SIGNS[cells[row]] for row in rows}


def molar_unit(table: Table, column: int) -> str | None:
    """Return the molar unit that a column of units or the heading gives a column's numbers."""
    heading = _DOSE_IN_HEADING.sub("", _plain(table.name(column)))
    found = set(_UNIT_IN_HEADING.findall(heading))
    if (units := _qualifier(table, column, ("units", "unit"), MOLAR_EXPONENTS)) is not None:
        pairs = zip(table.column(units), table.column(column), strict=True)
        found = {_plain(unit) for unit, cell in pairs if not means_missing(cell)} - {""} or found
    return found.pop() if len(found) == 1 and found <= MOLAR_EXPONENTS.keys() else None


def _check_units(table: Table, column: int, rows: Sequence[int], unit: str | None) -> None:
    """Raise an error if the `rows` are in several units, or if a column of units or the heading
    gives another than `unit`."""
    units = _qualifier(table, column, ("units", "unit"), MOLAR_EXPONENTS)
    found = "" if units is None else _only_unit(table, column, units, rows)
    found = found or molar_unit(table, column) or ""
    if unit and rows and found not in ("", unit):
        raise FairfoldError(
            f"{table.place(rows[0])}: `{table.name(column)}` is in {found}, but `unit` is {unit}."
        )


def _only_unit(table: Table, column: int, units: int, rows: Sequence[int]) -> str:
    """Return what the column `units` says in all the `rows`, or raise an error if they differ."""
    cells = [_plain(cell) for cell in table.column(units)]
    counts = Counter(cells[row] for row in rows).most_common()
    if len(counts) > 1:
        row = next(row for row in rows if cells[row] != counts[0][0])
        found = listed([f"{name or 'none'}: {count:,}" for name, count in counts])
        usual = counts[0][0] or counts[1][0]
        raise FairfoldError(
            f"{table.place(row)}: `{table.name(column)}` is in several units ({found}). Convert "
            f"them, or keep one with `where: {{{table.name(units)}: {usual}}}`."
        )
    return counts[0][0] if counts else ""


def _note_pooled_types(
    table: Table, column: int, rows: Sequence[int], repairs: Counter[str]
) -> None:
    """Count the measurements if a column such as `standard_type` gives them several kinds."""
    if (companion := _companion(table, column, ["type"])) is not None:
        cells = table.column(companion)
        if len(kinds := sorted({cells[row] for row in rows} - {""})) > 1:
            found = f"'{table.name(companion)}': {listed(kinds)}"
            repairs[f"measurements of several kinds pooled ({found})"] = len(rows)
