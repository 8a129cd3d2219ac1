"""The TU format (Morris et al., TUDataset, 2020): `NAME_A.txt` and its sister files."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.data.builder import MAX_NODES
from fairfold.data.edges import undirected
from fairfold.data.graphs import Graphs
from fairfold.data.labels import TargetKind, as_number
from fairfold.data.ragged import offsets_of
from fairfold.errors import FairfoldError, counted, unknown
from fairfold.readers.files import archive
from fairfold.readers.files.archive import Member
from fairfold.readers.files.label_parsing import check_present
from fairfold.readers.files.numeric_text import fail_at, read_names, read_numbers
from fairfold.readers.files.tabular import Row, Table
from fairfold.readers.graphs.collection import Collection, collect
from fairfold.readers.targets.columns import target_columns
from fairfold.readers.targets.options import reads_numbers, target_kind
from fairfold.readers.targets.parsing import parse_targets

_ROLES = (
    "A",
    "graph_indicator",
    "graph_labels",
    "graph_attributes",
    "node_labels",
    "node_attributes",
    "edge_labels",
    "edge_attributes",
)


def has_tu(members: Sequence[Member]) -> bool:
    """Return whether the file names are those of the TU format."""
    endings = ("_a.txt", "_graph_indicator.txt")
    return len(members) > 1 and any(str(m).casefold().endswith(endings) for m in members)


def read_tu(members: Sequence[Member], options: Json) -> Collection:
    """Read a data set in the TU format, keeping every graph in the order of the files."""
    files = _by_role(members, options)
    if options.get("label") is False:
        owners = _read_owners(files["graph_indicator"], MAX_NODES)
        table, columns = Table("the data", [], [Row(0, [])] * (owners.max() + 1)), list[int]()
    else:
        table, columns = _read_label_table(files["graph_labels"], options)
        owners, cells = _read_owners(files["graph_indicator"], len(table.rows)), table.column(0)
        # A header would shift every label by one, and pass for a last graph without nodes.
        if owners.max() + 1 < len(cells) and cells.count(cells[0]) == 1:
            cause = f"{cells[0]!r} looks like a header, since there are more labels than graphs."
            fail_at(files["graph_labels"], 0, cause)
        if target_kind(options) is TargetKind.CLASSIFICATION:
            check_present(table.column(columns[0]), table.place)
    label_repairs: Counter[str] = Counter()
    targets = parse_targets(table, columns, options, label_repairs)
    pairs = _read_pairs(files["A"], owners)
    node_labels, node_attributes = _read_annotations(files, "node", "graph_indicator", owners)
    edge_labels, edge_attributes = _read_annotations(files, "edge", "A", pairs)

    order = np.argsort(owners, kind="stable")
    if moved := int(np.count_nonzero(order != np.arange(len(order)))):
        pairs = np.argsort(order).astype(np.int32)[pairs]
    arcs = undirected(pairs, len(owners), edge_labels, edge_attributes)
    graphs = Graphs(
        node_offsets=offsets_of(np.bincount(owners, minlength=len(table.rows))),
        arc_offsets=arcs.offsets,
        neighbours=arcs.neighbours,
        node_labels=node_labels[order],
        node_attributes=node_attributes[order],
        edge_labels=edge_labels[arcs.rows],
        edge_attributes=edge_attributes[arcs.rows],
    )
    repairs = {
        "repeated edge lines merged": arcs.repeated,
        "repeated edge lines whose other labels or attributes were dropped": arcs.conflicting,
        "one-way edges made undirected": arcs.one_way,
        "nodes renumbered to keep each graph together": moved,
        **label_repairs,
        "graphs without nodes kept": int(np.count_nonzero(np.diff(graphs.node_offsets) == 0)),
    }
    return collect(graphs, targets, table.source, Counter(repairs))


def _by_role(members: Sequence[Member], options: Json) -> dict[str, Member]:
    """Return the files of one data set by their roles, such as "A" and "node_labels".

    The graph attributes stand in for the graph labels if measurements are wanted, or if there is no
    file of labels.
    """
    name, with_classes = options.get("member"), options.get("label") is not False
    by_path = {str(member.path).casefold(): member for member in members}
    stems = [str(m.path)[: -len("A.txt")] for key, m in by_path.items() if key.endswith("_a.txt")]
    if not stems:
        raise FairfoldError("it holds no file named NAME_A.txt, which lists the edges.")
    names = [stem.removesuffix("_") for stem in stems]
    stems = [f"{path}_" for path in names if name in (None, path, path.rpartition("/")[2])]
    if not stems:
        raise FairfoldError(unknown("member", name, names))
    if len(stems) > 1:
        raise FairfoldError(
            f"it holds several data sets ({', '.join(names)}). Choose one as the `member`."
        )
    paths = {role: f"{stems[0]}{role}.txt".casefold() for role in _ROLES}
    files = {role: by_path[path] for role, path in paths.items() if path in by_path}
    measurements = files.pop("graph_attributes", None)
    if measurements and (reads_numbers(options) or "graph_labels" not in files):
        files["graph_labels"] = measurements
    required = ["graph_indicator", "graph_labels"] if with_classes else ["graph_indicator"]
    for role in required:
        if role not in files:
            raise FairfoldError(f"the file {stems[0]}{role}.txt is missing.")
    archive.check_size(list(files.values()))
    return files


def _read_label_table(file: Member, options: Json) -> tuple[Table, list[int]]:
    """Return the labels of the graphs as a table, and the columns that are the targets.

    Without a `label`, the targets are all the columns, and classes must have only one.
    """
    lines = read_names(file)
    if not lines:
        raise FairfoldError(f"{file} is empty.")
    is_one_class = target_kind(options) is TargetKind.CLASSIFICATION and "label" not in options
    texts = [text for _, text in lines]
    mark = _separator(texts, is_one_class, is_list=isinstance(options.get("label"), list | int))
    if mark and is_one_class:
        row = next(row for row, text in enumerate(texts) if _separator([text], True, False))
        fail_at(
            file,
            row,
            f"expected one label, found {texts[row][:60]!r}. Give the number of a column as the "
            "`label`, or the `task_type` regression or multilabel.",
        )
    cells = (text.split(None if mark == " " else mark) if mark else [text] for text in texts)
    rows = [
        Row(line, [cell.strip(' "') for cell in row])
        for (line, _), row in zip(lines, cells, strict=True)
    ]
    table = Table(str(file), [], rows)
    return table, target_columns(table, options) if "label" in options else [*range(table.width)]


def _separator(lines: Sequence[str], is_one_class: bool, is_list: bool) -> str | None:
    """Return the mark between the columns of a file of labels, or None if it has one column.

    A lone comma, as in `7,5`, is a decimal mark, unless the options name columns or the labels are
    no classes and some line cannot be read so. A class may have spaces in it.
    """
    if mark := next((mark for mark in ";\t" if any(mark in line for line in lines)), None):
        return mark
    commas = [line for line in lines if "," in line]
    if any(line.count(",") > 1 or ", " in line for line in commas):
        return ","
    if is_one_class:
        return None
    if commas:
        return "," if is_list or any(as_number(line) is None for line in commas) else None
    return " " if any(" " in line for line in lines) else None


def _read_owners(file: Member, graphs: int) -> Array:
    """Return the graph of each node, counting from 0.

    The number of `graphs` comes from the labels, since a graph can have no nodes.
    """
    owners = read_numbers(file, whole=True, width=1)[:, 0] - 1
    if not 0 < len(owners) <= MAX_NODES:
        raise FairfoldError(f"{file} lists {len(owners):,} nodes; give 1 to {MAX_NODES:,}.")
    if (row := _first_faulty_row((owners < 0) | (owners >= graphs))) is not None:
        fail_at(
            file,
            row,
            f"there is no graph {owners[row] + 1}: graphs count from 1, "
            f"and there are labels for {graphs:,}.",
        )
    return owners


def _read_pairs(file: Member, owners: Array) -> Array:
    """Return the two ends of each edge, counting from 0."""
    pairs = read_numbers(file, whole=True, width=2) - 1
    if (row := _first_faulty_row((pairs < 0) | (pairs >= len(owners)))) is not None:
        source, target = pairs[row] + 1
        fail_at(
            file,
            row,
            f"the edge {source}, {target} ends at no node: nodes count from 1 to {len(owners):,}.",
        )
    if (row := _first_faulty_row(owners[pairs[:, 0]] != owners[pairs[:, 1]])) is not None:
        one, other = owners[pairs[row]] + 1
        fail_at(file, row, f"the edge joins graph {one} to graph {other}.")
    return pairs


def _read_annotations(
    files: dict[str, Member], what: str, listed_in: str, items: Array
) -> tuple[Array, Array]:
    """Return the labels and attributes of nodes or edges. An absent file gives no columns."""

    def read(role: str, whole: bool) -> Array:
        if role not in files:
            return np.empty((len(items), 0), dtype=np.int32 if whole else np.float64)
        table = read_numbers(files[role], whole=whole)
        if len(table) != len(items):
            raise FairfoldError(
                f"{files[role]} has {counted(len(table), 'row')}, but {files[listed_in]} lists "
                f"{counted(len(items), what)}."
            )
        return table

    return read(f"{what}_labels", whole=True), read(f"{what}_attributes", whole=False)


def _first_faulty_row(faults: Array) -> int | None:
    """Return the first row in which any of `faults` is true, or None."""
    return int(faults.nonzero()[0][0]) if faults.any() else None
