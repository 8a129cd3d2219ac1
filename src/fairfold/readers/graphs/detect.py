"""Reading a collection of graphs, in a format that is detected from its content."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairfold.bundle import Array, Json
from fairfold.errors import FairfoldError
from fairfold.readers.files import archive, column_roles
from fairfold.readers.files.row_filter import check_where
from fairfold.readers.graphs import gspan, molecules, ogb, tu
from fairfold.readers.graphs.collection import Collection
from fairfold.readers.graphs.graph_tables import find_tables, read_graph_tables
from fairfold.readers.graphs.graphml import graphml_among, graphml_tables
from fairfold.readers.graphs.molecule_builder import check_molecule_options
from fairfold.readers.targets.options import check_target_options

_COLUMN_OPTIONS = {"label", "group", "ignore", "where", "node_label", "edge_label", "node_fields"}
_MOLECULE_OPTIONS = {"label", "group", "id", "ignore", "where", "replicates"}
_MOLECULE_OPTIONS |= {"salts", "aromatic", "stereo", "atom_features"}
_OGB = "OGB's layout"
_FORMAT_OPTIONS = {
    "the TU format": {"label", "node_names", "edge_names"},
    _OGB: {"label"},
    "tables": {*_COLUMN_OPTIONS, "nodes", "edges", "graphs", "graph", "id", "source", "target"},
    "GraphML": _COLUMN_OPTIONS,
    "SDF": _MOLECULE_OPTIONS,
    "SMILES": {*_MOLECULE_OPTIONS, "smiles"},
}
"""For each format, the options that it takes among those that not every format does."""


def check_options(options: Json) -> None:
    """Raise an error if options contradict each other, whatever the format."""
    check_target_options(options)
    check_molecule_options(options)
    check_where(options)


def read_graphs(path: Path, **options: Any) -> Collection:
    """Detect the format of the file or folder `path`, and read its graphs.

    `docs/studies.md` explains the options. The further option `like` marks new data for a trained
    model, and holds the model's attribute names. The other options are then those of the training
    data, and any that do not suit this format are ignored.

    The option `split_by` fills the `split_keys`. It is `{"column": NAME}`, `"ogb_scaffold"`, or for
    OGB's layout `{"folder": NAME}`, where True stands for the only split.
    """
    check_options(options)
    name = options.get("member")
    with archive.members(path) as members:
        if ogb.has_ogb(members):
            _check_format(options, _OGB)
            return ogb.read_ogb(members, options)
        if tu.has_tu(members):
            _check_format(options, "the TU format")
            return _with_label_names(tu.read_tu(members, options), options)
        if name is None and (
            "nodes" in options or (members[1:] and column_roles.has_tables(members))
        ):
            _check_format(options, "tables")
            return read_graph_tables(find_tables(members, options), options)
        if files := graphml_among(members if name is None else [archive.choose(members, name)]):
            _check_format(options, "GraphML")
            return read_graph_tables(graphml_tables(files), _options_for(options, "GraphML"))
        member = archive.choose(members, name)
        start = _start(member)
        if re.search(r"V[23]000 *$|^M  END", start, re.MULTILINE):
            _check_format(options, "SDF")
            return molecules.read_sdf(member, options)
        lines = (line.strip() for line in start.splitlines())
        first = next((line for line in lines if line and not line.startswith(gspan.COMMENTS)), "")
        if re.match(r"t(\s+#|\s+\d+|$)|[ve]\s+\d+\s", first):
            _check_format(options, "gSpan text")
            return gspan.read_gspan(member, options)
        if re.match(r"n\s+\d+(\s|$)", first):
            _check_format(options, "a .nel file")
            return gspan.read_nel(member, options)
        _check_format(options, "SMILES")
        return molecules.read_smiles(member, options)


def _start(member: archive.Member) -> str:
    with member.text() as file:
        return file.read(2**16)


def _options_for(options: Json, format_name: str) -> Json:
    """Return the options without those that only other formats take."""
    foreign = set().union(*_FORMAT_OPTIONS.values()) - _FORMAT_OPTIONS.get(format_name, set())
    return {key: value for key, value in options.items() if key not in foreign}


def _check_format(options: Json, format_name: str) -> None:
    """Raise an error if an option was given that this format does not take."""
    split_by = options.get("split_by")
    by_scaffold = options.get("group") == "scaffold"
    if (by_scaffold or split_by == "ogb_scaffold") and format_name not in ("SDF", "SMILES", _OGB):
        raise FairfoldError(f"scaffolds need SMILES or SDF, and this is {format_name}.")
    if isinstance(split_by, dict):
        if "folder" in split_by and format_name != _OGB:
            raise FairfoldError(
                f"only OGB's layout has a published split in a folder, and this is {format_name}. "
                "Give a column or a file as the `splits`."
            )
        if "column" in split_by and "where" not in _FORMAT_OPTIONS.get(format_name, ()):
            raise FairfoldError(f"a split by a column needs a table, and this is {format_name}.")
    if by_scaffold and format_name == _OGB:
        options = options | {"group": False}
    for key in sorted(options.keys() - _options_for(options, format_name).keys()):
        if options[key] and "like" not in options:
            formats = ", ".join(name for name, keys in _FORMAT_OPTIONS.items() if key in keys)
            raise FairfoldError(f"`{key}` is for {formats}, and this is {format_name}.")


def _with_label_names(found: Collection, options: Json) -> Collection:
    """Attach the names that the user gives to the node and edge labels 0, 1, 2 and so on."""

    def checked(key: str, labels: Array) -> tuple[str, ...]:
        names: Sequence[str] = options.get(key, ())
        if names and "like" in options:
            names = [*names, *map(str, range(len(names), labels.max(initial=0) + 1))]
        if names and not (labels.shape[1] == 1 and ((labels >= 0) & (labels < len(names))).all()):
            raise FairfoldError(
                f"`{key}` fits only one column of labels from 0 to {len(names) - 1}."
            )
        return tuple(names)

    graphs = replace(
        found.graphs,
        node_names=checked("node_names", found.graphs.node_labels),
        edge_names=checked("edge_names", found.graphs.edge_labels),
    )
    return replace(found, graphs=graphs)
