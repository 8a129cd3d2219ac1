"""A user's two tables: a row for each node, and a row for each link."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fairfold.bundle import Json
from fairfold.data.archive import Member, choose
from fairfold.data.classes import label_column
from fairfold.data.labels import as_number
from fairfold.data.networks.draft import UNTYPED, Cells, Draft, Place
from fairfold.data.tables import Table, folded, read_table
from fairfold.errors import FairfoldError

_FILES = {"nodes": r"nodes?|vertices", "edges": r"(edge|link)(s|list)?"}
_HEADINGS = {
    "id": ("id", "node id", "nodeid", "node", "name"),
    "group": ("group",),
    "source": ("source", "from", "src", "citing", "source id", "node1", "node 1", "u"),
    "target": ("target", "to", "dst", "cited", "target id", "node2", "node 2", "v"),
    "type": ("type", "link type", "edge type", "relation", "kind"),
}
_MEASURES = ("weight", "count", "value", "score")
_ABSENT = ("", "na", "n/a", "nan", "null", "none", "?", "-", "#n/a")


def read_tables(found: Sequence[Member], options: Json) -> Draft:
    draft = Draft()
    _add_nodes(draft, _table(found, "nodes", options), options)
    _add_links(draft, _table(found, "edges", options, draft.names()), options)
    return draft


def has_tables(found: Sequence[Member]) -> bool:
    is_tu = any("graph_indicator" in str(member) for member in found)
    return not is_tu and all(_named_for(found, role) for role in _FILES)


def _named_for(found: Sequence[Member], role: str) -> list[Member]:
    return [m for m in found if re.search(rf"(?<![a-z])({_FILES[role]})(?![a-z])", str(m).lower())]


def _table(found: Sequence[Member], role: str, options: Json, ids: set[str] | None = None) -> Table:
    """A table of nodes needs a header. One of links has none if its first row names a node."""
    if role not in options:
        found = _named_for(found, role)
        if len(found) != 1:
            raise FairfoldError(
                f"expected one table of {role}, such as {role}.csv, and found "
                f"{', '.join(map(str, found)) or 'none'}. Give a folder or an archive with both "
                f"tables, and if need be name this one as `{role}`."
            )
    member = choose(found, options.get(role))
    if ids is not None:
        return read_table(member, lambda cells: ids.isdisjoint(cells) and _is_wordy(cells[:2]))
    return _node_table(member, options)


def _node_table(member: Member, options: Json) -> Table:
    """Its data may be all words. The header is the first row to name a column, else the first."""
    names = {*_HEADINGS["id"], "label", "class"}
    names |= {folded(value) for value in options.values() if isinstance(value, str)}
    named = False

    def is_heading(cells: Sequence[str]) -> bool:
        nonlocal named
        past, named = named, named or not names.isdisjoint(map(folded, cells))
        return not past

    table = read_table(member, is_heading)
    if not table.header or not (named or all(as_number(cell) is None for cell in table.header)):
        raise FairfoldError(f"{member}: expected a header on top, such as `id,label,age`.")
    return table


def _is_wordy(cells: Sequence[str]) -> bool:
    return any(as_number(cell) is None for cell in cells)


def _column(table: Table, role: str, options: Json) -> int | None:
    if role in options:
        return None if options[role] is False else table.find(options[role])
    headings = [folded(heading) for heading in table.header]
    return next((table.find(name) for name in _HEADINGS[role] if name in headings), None)


def _lacks_heading(table: Table, column: int) -> bool:
    """Under a header. Such a column often holds the row numbers of a data frame."""
    return bool(table.header) and table.header[column : column + 1] in ([], [""], ["Unnamed: 0"])


def _id_column(table: Table, options: Json) -> int:
    """The one that is named so, or else the first, unless that may be only row numbers."""
    if (named := _column(table, "id", options)) is not None:
        return named
    rows = len(table.rows)
    numbers = [str(n) for n in range(rows + 1)]
    if _lacks_heading(table, 0) and table.column(0) in (numbers[:-1], numbers[1:]):
        for column in range(1, table.width):
            cells = table.column(column)
            if len(set(cells)) == rows and all((as_number(c) or 0) % 1 == 0 for c in cells):
                raise FairfoldError(
                    f"{table.source}: the ids could be the row numbers in column 1, or "
                    f"'{table.name(column)}'. Choose one as the `id`."
                )
    return 0


def _categories(draft: Draft, table: Table, column: int) -> list[str]:
    """Two encodings of one text are one value. Two cases may be meant, as in a genotype."""
    cells = [unicodedata.normalize("NFKC", cell) for cell in table.column(column)]
    alike = len(set(cells)) - len({cell.casefold().rstrip(".") for cell in set(cells)})
    draft.repairs[f"near-identical values of '{table.name(column)}' kept apart"] = alike
    return cells


def _add_nodes(draft: Draft, table: Table, options: Json) -> None:
    ids, group = _id_column(table, options), _column(table, "group", options)
    label = label_column(table, options.get("label"), "threshold" in options, besides=ids)
    labels = [""] * len(table.rows) if label is None else table.column(label)
    for row, name, cell in zip(table.rows, table.column(ids), labels, strict=True):
        draft.add_node(name, "" if cell == "?" else cell, Place(table.source, row.line))
    for spelling in {"NA", "N/A", "-1"}.intersection(labels):
        if spelling != "-1" or {"0", "1"}.issubset(labels):
            note = f"labels '{spelling}' found; only an empty cell or '?' is sure to mean none"
            draft.repairs[note] = labels.count(spelling)
    if group is not None and group != label:
        draft.groups = _categories(draft, table, group)
        if "" in draft.groups:
            raise FairfoldError(f"{table.place(draft.groups.index(''))}: the node has no group.")
    taken = {ids, label, group, *map(table.find, options.get("ignore", ()))}
    chosen = {"id": ids, "label": label, "group": group}
    draft.choices = {f"{role}_column": table.name(c) for role, c in chosen.items() if c is not None}
    if options.get("group") is False:
        taken.add(_column(table, "group", {}))
    for column in (column for column in range(table.width) if column not in taken):
        if _lacks_heading(table, column):
            filled = sum(map(bool, table.column(column)))
            draft.repairs["cells of columns without a heading not used"] += filled
        else:
            _add_feature(draft, table, column)


def _add_feature(draft: Draft, table: Table, column: int) -> None:
    """A column of numbers is one feature. One of text has a feature for each of its values."""
    cells, name = table.column(column), table.name(column)
    counts = Counter(cell for cell in cells if cell.casefold() not in _ABSENT)
    numbers = {cell: number for cell in counts if (number := as_number(cell)) is not None}
    if 2 * sum(counts[cell] for cell in numbers) > counts.total():
        if strays := counts.keys() - numbers.keys():
            row = next(row for row, cell in enumerate(cells) if cell in strays)
            raise FairfoldError(
                f"{table.place(row)}: the column '{name}' holds numbers, but this is "
                f"{cells[row][:60]!r}. Mend it, or list the column under `ignore`."
            )
        values = np.array([numbers.get(cell, np.nan) for cell in cells])
        rows = np.flatnonzero(values)
        draft.repairs["missing measurements imputed"] += len(cells) - counts.total()
        draft.cells.append(Cells(rows, np.full(len(rows), draft.width), values[rows]))
        draft.width += 1
    elif max(counts.values(), default=0) > 1:
        cells = _categories(draft, table, column)
        code = {cell: draft.width + n for n, cell in enumerate(sorted(set(cells)))}
        draft.cells.append(Cells(range(len(cells)), [code[c] for c in cells], np.ones(len(cells))))
        draft.width += len(code)
    elif counts:
        draft.repairs[f"cells of '{name}' not used, since no text occurs twice"] = counts.total()


def _add_links(draft: Draft, table: Table, options: Json) -> None:
    source, target, kind = (_column(table, role, options) for role in ("source", "target", "type"))
    others = (column for column in range(table.width) if column not in (source, target, kind))
    spare = [column for column in others if any(table.column(column))]
    ends = _end_columns(table, spare, [source, target].count(None), draft.names())
    spare = [column for column in spare if column not in ends]
    source, target = (ends.pop(0) if column is None else column for column in (source, target))
    draft.choices |= {"source_column": table.name(source), "target_column": table.name(target)}
    for column in spare:
        filled = sum(map(bool, table.column(column)))
        draft.repairs[f"cells of the link column '{table.name(column)}' not used"] = filled
    kinds = [""] * len(table.rows) if kind is None else _categories(draft, table, kind)
    for row, *pair, name in zip(
        table.rows, table.column(source), table.column(target), kinds, strict=True
    ):
        place = Place(table.source, row.line)
        if "" in pair:
            raise FairfoldError(f"{place}: a link needs a source and a target.")
        draft.add_link(pair[0], pair[1], name or UNTYPED, place)


def _end_columns(table: Table, spare: Sequence[int], wanted: int, nodes: set[str]) -> list[int]:
    """For the ends that no heading names: the first columns, or under a header the only ones that
    hold nodes."""
    found = [column for column in spare if not _lacks_heading(table, column)]
    if table.header and len(found) > wanted > 0:
        found = [c for c in found if folded(table.name(c)) not in _MEASURES]
        found = [c for c in found if 2 * sum(n in nodes for n in table.column(c)) > len(table.rows)]
        if len(found) > wanted:
            names = ", ".join(f"'{table.name(column)}'" for column in found)
            raise FairfoldError(
                f"{table.source}: the columns {names} could all hold nodes. "
                "Choose the `source` and the `target`."
            )
    if len(found) < wanted:
        raise FairfoldError(f"{table.source}: expected a `source` and a `target` column.")
    return found[:wanted]
