"""Finding columns of features that repeat the class, and would hand a model its answers."""

from collections import Counter
from collections.abc import Iterable, Sequence

from fairfold.data.labels import as_number
from fairfold.readers.files.column_roles import MISSING_VALUES
from fairfold.readers.files.tabular import Table, normalised

_FEWEST_UNITS = 20
"""With fewer, a column of numbers under another heading could equal the classes by chance."""
_AGREEMENT = 0.9
"""A column under the heading of the classes is a copy even if some values differ."""


def class_copies(
    table: Table,
    columns: Iterable[int],
    heading: str,
    classes: Sequence[str],
    owners: Sequence[int],
    repairs: Counter[str],
) -> set[int]:
    """Return those of `columns` that repeat the class, and count each in `repairs`.

    `classes` has each unit's cell of the column `heading`, and `owners` each row's unit, or -1.
    Rows in which either value is missing are not compared.
    """
    value_of = {cell: _value(cell) for cell in set(classes)}
    known, copies = set(value_of.values()) - {None}, set()
    for column in columns:
        cells = table.column(column)
        values = {cell: _value(cell) for cell in set(cells)}
        if len(shared := known.intersection(values.values())) < 2:
            continue
        has_heading = normalised(table.name(column)) == normalised(heading)
        agreements = (
            (owner, values[cell] == value_of[classes[owner]])
            for cell, owner in zip(cells, owners, strict=True)
            if owner >= 0 and None not in (values[cell], value_of[classes[owner]])
        )
        compared = []
        for owner, agrees in agreements:
            compared.append((owner, agrees))
            if not (agrees or has_heading):
                break
        agreeing = sum(agrees for _, agrees in compared)
        if has_heading:
            is_copy = agreeing > _AGREEMENT * len(compared)
        else:
            are_words = any(isinstance(value, str) for value in shared)
            are_enough = len(dict(compared)) >= (2 if are_words else _FEWEST_UNITS)
            is_copy = are_enough and agreeing == len(compared)
        if is_copy:
            copies.add(column)
            note = f"cells of '{table.name(column)}' not used, since they repeat the class"
            repairs[note] += len(compared)
    return copies


def _value(cell: str) -> str | float | None:
    """Return one value for all the spellings of a cell, and None if it is missing."""
    if cell.casefold() in MISSING_VALUES:
        return None
    number = as_number(cell)
    return cell.casefold() if number is None else number
