"""Reading headerless text files of numbers or names at C speed, with errors reported by line."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from fairfold.bundle import Array
from fairfold.errors import FairfoldError, counted
from fairfold.readers.files.archive import Member

_BLOCK_CHARACTERS = 2**22
_FILLER = ",; \t\n\xa0\x1a"
_AMBIGUOUS_COMMA = re.compile(r" *-?\d+,\d+")
_LARGEST = {True: 2**31 - 1, False: float(np.finfo(np.float32).max)}


def read_numbers(
    member: Member, *, whole: bool, width: int | None = None, decimal_commas: bool = True
) -> Array:
    """Return a matrix with a row for each line that is not blank: int32 if `whole`, else float64.

    Each row must have `width` numbers, or by default as many as the first. If the format has no
    `decimal_commas`, a row such as `0,76` is two numbers and not refused as ambiguous.
    """
    blocks = []
    dialect = None
    with member.text() as file:
        while lines := file.readlines(_BLOCK_CHARACTERS):
            if rows := [row for line in lines if (row := line.rstrip(_FILLER))]:
                could_be_decimal = decimal_commas and not (dialect or whole)
                if could_be_decimal and all(map(_AMBIGUOUS_COMMA.fullmatch, rows)):
                    fail_at(member, 0, _ambiguous_comma_message(rows[0]))
                dialect = dialect or _Dialect.of(rows[0], whole, width)
                try:
                    blocks.append(dialect.parse(rows))
                except ValueError:
                    _fail_at_bad_line(member, dialect, start=sum(map(len, blocks)))
    if not blocks:
        return np.empty((0, width or 0), dtype=np.int32 if whole else np.float64)
    return np.concatenate(blocks)


def read_names(member: Member) -> list[tuple[int, str]]:
    """Return the number and the text of each line that is not blank, without quotes."""
    return [(line, row.strip().strip('"').strip()) for line, row in _numbered_rows(member)]


def place(member: Member, row: int | None) -> str:
    """Name the file and the line of a row, for a message. None stands for the whole file."""
    if row is None:
        return str(member)
    number, _ = next(itertools.islice(_numbered_rows(member), row, None))
    return f"{member}, line {number}"


def fail_at(member: Member, row: int, cause: str) -> NoReturn:
    """Raise an error that names the file and the line of a row."""
    raise FairfoldError(f"{place(member, row)}: {cause}")


@dataclass(frozen=True)
class _Dialect:
    """How a file writes its numbers, as inferred from its first row."""

    delimiter: str | None
    """The character between numbers, or None for any run of white space."""
    width: int
    whole: bool
    quoted: bool

    @classmethod
    def of(cls, first_row: str, whole: bool, width: int | None) -> "_Dialect":
        delimiter = next((mark for mark in ";\t," if mark in first_row), None)
        if delimiter == "\t" and ",\t" in first_row:
            delimiter = ","
        return cls(delimiter, width or len(_cells(first_row, delimiter)), whole, '"' in first_row)

    def parse(self, rows: Iterable[str]) -> Array:
        if self.quoted and self.delimiter:
            rows = (row.replace(' "', '"') for row in rows)
        if self.delimiter in (";", "\t"):
            rows = (row.replace(",", ".") for row in rows)
        values = np.loadtxt(rows, delimiter=self.delimiter, comments=None, quotechar='"', ndmin=2)
        if values.shape[1] != self.width or not (np.abs(values) <= _LARGEST[self.whole]).all():
            raise ValueError
        if self.whole and (values != np.rint(values)).any():
            raise ValueError
        return values.astype(np.int32) if self.whole else values


def _ambiguous_comma_message(row: str) -> str:
    return (
        f"{row!r} could be one number with a decimal comma, or two. "
        f"Write {row.replace(',', '.')!r} or {row.replace(',', ', ')!r}, and so on."
    )


def _cells(row: str, delimiter: str | None) -> list[str]:
    try:
        return next(csv.reader([row], delimiter=delimiter)) if delimiter else row.split()
    except csv.Error:
        return [row]


def _numbered_rows(member: Member) -> Iterator[tuple[int, str]]:
    with member.text() as file:
        for number, line in enumerate(file, start=1):
            if row := line.rstrip(_FILLER):
                yield number, row


def _fail_at_bad_line(member: Member, dialect: _Dialect, start: int) -> NoReturn:
    """Parse row by row from `start`, and raise an error for the first line that fails."""
    expected = counted(dialect.width, "whole number" if dialect.whole else "finite number")
    for number, row in itertools.islice(_numbered_rows(member), start, None):
        try:
            dialect.parse([row])
        except ValueError:
            raise FairfoldError(
                f"{member}, line {number}: expected {expected}, found {row.strip()[:60]!r}."
            ) from None
    raise FairfoldError(f"{member}: a quote is never closed.")
