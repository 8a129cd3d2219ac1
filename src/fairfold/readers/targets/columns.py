"""Finding the columns of a table that hold the targets."""

from collections.abc import Collection

from fairfold.bundle import Json
from fairfold.errors import FairfoldError
from fairfold.readers.files.column_roles import lacks_heading
from fairfold.readers.files.label_parsing import label_column
from fairfold.readers.files.tabular import Table, normalised
from fairfold.readers.targets.options import EVERY_COLUMN, reads_numbers


def target_columns(table: Table, options: Json, taken: Collection[int | None] = ()) -> list[int]:
    """Return the columns that the `label` names, or else the only one that could hold labels.

    The columns that are `taken` have another role, and count only if they are named.
    """
    wanted = options.get("label")
    if wanted == EVERY_COLUMN:
        ignored = set(map(normalised, options.get("ignore", ())))
        free = (c for c in range(table.width) if c not in taken and not lacks_heading(table, c))
        return [column for column in free if normalised(table.name(column)) not in ignored]
    if not isinstance(wanted, list):
        column = label_column(table, wanted, reads_numbers(options), taken, takes_several=True)
        return [] if column is None else [column]
    columns = [table.find(name) for name in wanted]
    if twice := [table.name(column) for column in columns if columns.count(column) > 1]:
        raise FairfoldError(f"`label` lists '{twice[0]}' twice.")
    return columns


def target_choices(table: Table, columns: list[int]) -> Json:
    """Return the heading of the only column of targets, as an entry of a data set's facts."""
    return {"label_column": table.name(columns[0])} if len(columns) == 1 else {}
