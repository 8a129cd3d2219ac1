"""CSV files in which a name stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fairfold.bundle import Json
from fairfold.store.files import write_text

_FORMULA = re.compile(r"[=@\t\r]|[+-](?!\d*\.?\d+(( ± | to )-?[\d.]+)?( \*)?$)")


def write_csv(path: Path, rows: Iterable[Json], first: Sequence[str] = ()) -> None:
    write_text(path, csv_text(rows, first))


def csv_text(rows: Iterable[Json], first: Sequence[str] = ()) -> str:
    """The `first` columns, then the others in order of appearance."""
    rows = list(rows)
    columns = list(dict.fromkeys([*first, *(name for row in rows for name in row)]))
    return csv_rows([columns, *([row.get(name) for name in columns] for row in rows)])


def csv_rows(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> str:
    """A spreadsheet would run text such as `=1+1`, unless an apostrophe comes first."""
    if value is None:
        return ""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return json.dumps(value)
