"""Writing CSV files in which a spreadsheet never takes a name for a formula."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fairfold.bundle import Json
from fairfold.store.files import write_text

_FORMULA = re.compile(
    r"[=@\t\r]|[+-](?!\d*\.?\d+(e[+-]\d+)?(( ± | to )-?[\d.]+(e[+-]\d+)?)?( \*\*?)?$)"
)
"""The start of a formula. A signed number, such as `+1.2 ± 0.3` or `-0.5 *`, is not one."""


def write_csv(path: Path, rows: Iterable[Json], first: Sequence[str] = ()) -> None:
    """Write rows to a file, with the columns of `csv_text`."""
    write_text(path, csv_text(rows, first))


def csv_text(rows: Iterable[Json], first: Sequence[str] = ()) -> str:
    """Return rows as CSV: the `first` columns, then the others in order of appearance."""
    rows = list(rows)
    columns = list(dict.fromkeys([*first, *(name for row in rows for name in row)]))
    return csv_rows([columns, *([row.get(name) for name in columns] for row in rows)])


def csv_rows(rows: Iterable[Iterable[Any]]) -> str:
    """Return lists of values as CSV, a line for each."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_field, row) for row in rows)
    return text.getvalue()


def _field(value: Any) -> str:
    """Format one value: None as nothing, a string as it is, and anything else as JSON.

    A spreadsheet would run a string such as `=1+1`, so that gets an apostrophe in front.
    """
    if value is None:
        return ""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return json.dumps(value)
