"""The raw layout of the Open Graph Benchmark's sets of graphs (Hu et al. 2020).

`raw/` has the graphs and their labels, `split/NAME/` the parts of a split, and for molecules
`mapping/mol.csv.gz` has the SMILES. All are CSV files, and only the last has a header.
"""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.data import chemistry
from fairfold.data.builder import MAX_NODES, Annotations, assemble
from fairfold.data.labels import TargetKind
from fairfold.data.ragged import offsets_of, owners_of
from fairfold.errors import FairfoldError, counted, listed, unknown
from fairfold.readers.files import archive
from fairfold.readers.files.archive import Member
from fairfold.readers.files.numeric_text import fail_at, read_numbers
from fairfold.readers.files.tabular import Row, Table, read_table
from fairfold.readers.graphs.collection import Collection, collect
from fairfold.readers.targets.columns import target_choices, target_columns
from fairfold.readers.targets.options import target_kind
from fairfold.readers.targets.parsing import parse_targets

_SIZES = "raw/num-node-list"
_PARTS = ("train", "valid", "test")
_MOLECULE_COLUMNS = (9, 3)
"""The numbers of OGB's features of an atom and of a bond."""

_Files = Mapping[str, Member]
"""The files of one data set by their paths without suffixes, such as `raw/edge`."""


def has_ogb(members: Sequence[Member]) -> bool:
    """Return whether the file names are those of OGB's raw layout."""
    return any(_stem(member).endswith(_SIZES) for member in members)


def read_ogb(members: Sequence[Member], options: Json) -> Collection:
    """Read a data set in OGB's raw layout, keeping every graph in the order of the files."""
    files, repairs = _files(members, options.get("member")), Counter[str]()
    sizes = _counts(files[_SIZES])
    if not 0 < sizes.sum() <= MAX_NODES:
        raise FairfoldError(f"{files[_SIZES]} has {sizes.sum():,} nodes; give 1 to {MAX_NODES:,}.")
    pairs = _pairs(files, sizes)
    nodes = _annotations(files, "node", int(sizes.sum()), options)
    edges = _annotations(files, "edge", len(pairs), options)
    graphs = assemble(sizes, nodes, pairs, edges, repairs, directed=False)
    mapping = _mapping(files, len(sizes))
    smiles, scaffolds, ogb_scaffolds = _molecules(mapping, options)
    table, columns = _label_table(files, mapping, len(sizes), options)
    choices = target_choices(table, columns)
    if smiles and (nodes.labels.shape[1], edges.labels.shape[1]) == _MOLECULE_COLUMNS:
        choices["atom_features"] = "ogb"
    if unread := [
        str(m) for name, m in files.items() if name.startswith(("raw/node_", "raw/edge_"))
    ]:
        repairs[f"files of further features not read ({listed(unread)})"] = len(unread)
    split_by = options.get("split_by")
    return collect(
        replace(graphs, smiles=smiles),
        parse_targets(table, columns, options, repairs),
        table.source,
        repairs,
        choices=choices,
        ids=mapping.column(mapping.find("mol_id"))
        if mapping and "mol_id" in mapping.header
        else (),
        groups=np.unique(scaffolds, return_inverse=True)[1] if scaffolds else None,
        split_keys=_parts(files, split_by["folder"], len(sizes))
        if isinstance(split_by, dict)
        else ogb_scaffolds,
    )


def _stem(member: Member) -> str:
    return str(member.path.with_name(member.path.name.partition(".")[0]))


def _files(members: Sequence[Member], name: str | None) -> _Files:
    """Return the files of the data set in the folder `name`, or of the only one."""
    roots = {_stem(m).removesuffix(_SIZES) for m in members if _stem(m).endswith(_SIZES)}
    names = sorted(root.rstrip("/") for root in roots)
    chosen = [path for path in names if name in (None, path, path.rpartition("/")[2])]
    if not chosen:
        raise FairfoldError(unknown("member", name, names))
    if len(chosen) > 1:
        raise FairfoldError(
            f"it holds several data sets ({', '.join(names)}). Choose one as the `member`."
        )
    root = f"{chosen[0]}/".lstrip("/")
    inside = [m for m in members if str(m.path).startswith(root) and ".csv" in m.path.suffixes]
    archive.check_size(inside)
    files = {_stem(member).removeprefix(root): member for member in inside}
    for required in (_SIZES, "raw/num-edge-list", "raw/edge"):
        _file(files, required)
    return files


def _file(files: _Files, name: str) -> Member:
    if name not in files:
        raise FairfoldError(f"the file {name}.csv.gz is missing.")
    return files[name]


def _check_rows(file: object, found: int, expected: int, what: str) -> None:
    if found != expected:
        raise FairfoldError(
            f"{file} has {counted(found, 'row')}, but the data has {counted(expected, what)}."
        )


def _counts(file: Member) -> Array:
    counts = read_numbers(file, whole=True, width=1)[:, 0].astype(np.int64)
    if (counts < 0).any():
        fail_at(file, int(np.argmax(counts < 0)), "a count cannot be negative.")
    return counts


def _pairs(files: _Files, sizes: Array) -> Array:
    """Return the two ends of each edge, with the nodes numbered across the collection."""
    counts, pairs = (
        _counts(files["raw/num-edge-list"]),
        read_numbers(files["raw/edge"], whole=True, width=2),
    )
    _check_rows(files["raw/num-edge-list"], len(counts), len(sizes), "graph")
    _check_rows(files["raw/edge"], len(pairs), int(counts.sum()), "edge")
    owners = owners_of(offsets_of(counts))
    if (faulty := ((pairs < 0) | (pairs >= sizes[owners, None])).any(axis=1)).any():
        row = int(faulty.argmax())
        nodes = counted(sizes[owners[row]], "node")
        fail_at(files["raw/edge"], row, f"the edge ends at no node: its graph has {nodes}, from 0.")
    return np.asarray(pairs + offsets_of(sizes)[owners, None])


def _annotations(files: _Files, what: str, count: int, options: Json) -> Annotations:
    """Return the features of nodes or edges: labels if all are written as integers, as in OGB.

    New data for a model has attributes if the model's data had them.
    """
    if (file := files.get(f"raw/{what}-feat")) is None:
        return Annotations.of_matrix(np.empty((count, 0), np.int32))
    with file.text() as text:
        blocks = iter(lambda: text.read(2**22), "")
        has_floats = any(mark in block for block in blocks for mark in ".eE")
    has_floats = has_floats or bool(options.get("like", {}).get(what))
    matrix = read_numbers(file, whole=not has_floats, decimal_commas=False)
    _check_rows(file, len(matrix), count, what)
    return Annotations.of_matrix(matrix)


def _mapping(files: _Files, graphs: int) -> Table | None:
    """Return the table that has the SMILES of a set of molecules, if there is one."""
    if (file := files.get("mapping/mol")) is None:
        return None
    table = read_table(file, lambda cells: "smiles" in cells, hint="smiles")
    _check_rows(file, len(table.rows), graphs, "graph")
    return table


def _molecules(
    mapping: Table | None, options: Json
) -> tuple[tuple[str, ...], list[str], list[str]]:
    """Return the canonical SMILES, and the scaffolds of either kind if the options need them."""
    for_groups = options.get("group") == "scaffold"
    for_split = options.get("split_by") == "ogb_scaffold"
    if mapping is None:
        if for_groups or for_split:
            raise FairfoldError(
                "scaffolds need the SMILES in mapping/mol.csv.gz, which is missing."
            )
        return (), [], []
    smiles, scaffolds, ogb_scaffolds = [], [], []
    for row, cell in enumerate(mapping.column(mapping.find("smiles"))):
        if (molecule := chemistry.chem().MolFromSmiles(cell, sanitize=False)) is None:
            raise FairfoldError(f"{mapping.place(row)}: {cell[:60]!r} cannot be read as SMILES.")
        smiles.append(chemistry.canonical(molecule))
        if for_groups:
            scaffolds.append(chemistry.scaffold(molecule))
        if for_split:
            ogb_scaffolds.append(chemistry.ogb_scaffold(molecule))
    return tuple(smiles), scaffolds, ogb_scaffolds


def _label_table(
    files: _Files, mapping: Table | None, graphs: int, options: Json
) -> tuple[Table, list[int]]:
    """Return the labels as a table, and the columns that are the targets: by default, all.

    The mapping's further columns name the endpoints, if there are as many.
    """
    if options.get("label") is False:
        return Table("the data", [], [Row(0, [])] * graphs), []
    file = _file(files, "raw/graph-label")
    with file.text() as text:  # An empty line is a graph without labels.
        try:
            rows = [Row(n, [*map(str.strip, cells)]) for n, cells in enumerate(csv.reader(text), 1)]
        except csv.Error as error:
            raise FairfoldError(f"{file} is not a CSV file ({error}).") from None
    while len(rows) > graphs and not rows[-1].filled:
        rows.pop()
    _check_rows(file, len(rows), graphs, "graph")
    table = Table(str(file), [], rows)
    names = [name for name in mapping.header if name not in ("smiles", "mol_id")] if mapping else []
    table = replace(table, header=names) if len(names) == table.width else table
    if "label" in options:
        return table, target_columns(table, options)
    if table.width > 1 and target_kind(options) is TargetKind.CLASSIFICATION:
        raise FairfoldError(
            f"{file} has {table.width:,} endpoints. Give `task_type: multilabel` if each is 0 or "
            "1, or `task_type: regression`, or choose one as the `label`."
        )
    return table, list(range(table.width))


def _parts(files: _Files, name: str | bool, graphs: int) -> list[str]:
    """Return the part that the split `name` puts each graph in. True stands for the only split."""
    paths = (path.split("/") for path in files)
    names = sorted({path[1] for path in paths if path[0] == "split" and len(path) == 3})
    if not names:
        raise FairfoldError("it has no split: there is no folder split/NAME/ with train.csv.gz.")
    if name is True and len(names) > 1:
        raise FairfoldError(f"it has several splits ({', '.join(names)}). Name one of them.")
    if name is not True and name not in names:
        raise FairfoldError(unknown("split", name, names))
    parts = [""] * graphs
    for part in _PARTS:
        file = _file(files, f"split/{names[0] if name is True else name}/{part}")
        for row, graph in enumerate(read_numbers(file, whole=True, width=1)[:, 0].tolist()):
            if not 0 <= graph < graphs:
                fail_at(file, row, f"there is no graph {graph}: they count from 0 to {graphs - 1}.")
            if parts[graph]:
                fail_at(file, row, f"graph {graph} is already in {parts[graph]}.")
            parts[graph] = part
    return parts
