"""Reading a collection of graphs in whichever format it has, as told by its content."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairfold.bundle import Array
from fairfold.data import archive, listings, molecules, tu
from fairfold.data.collection import Collection
from fairfold.errors import FairfoldError


def read_graphs(path: Path, **options: Any) -> Collection:
    """`docs/studies.md` explains the options."""
    threshold, name = options.get("threshold"), options.get("member")
    label, smiles = options.get("label"), options.get("smiles")
    with archive.members(path) as members:
        if tu.holds_tu(members):
            _refuse_columns(options, "the TU format")
            return _named(tu.read_members(members, threshold, name, label is not False), options)
        member = archive.choose(members, name)
        for key in options.keys() & {"node_names", "edge_names"}:
            raise FairfoldError(f"`{key}` is for the TU format, whose labels are only numbers.")
        start = _start(member)
        if re.search(r"V[23]000 *$|^M  END", start, re.MULTILINE):
            return molecules.read_sdf(member, label, threshold)
        lines = (line.strip() for line in start.splitlines())
        first = next(
            (line for line in lines if line and not line.startswith(listings.COMMENTS)), ""
        )
        if re.match(r"t(\s+#|\s+\d+|$)|[ve]\s+\d+\s", first):
            _refuse_columns(options, "gSpan text")
            return listings.read_gspan(member, threshold, classes=label is not False)
        if re.match(r"n\s+\d+(\s|$)", first):
            _refuse_columns(options, "a .nel file")
            return listings.read_nel(member, threshold, classes=label is not False)
        return molecules.read_smiles(member, smiles, label, threshold)


def _start(member: archive.Member) -> str:
    with member.text() as file:
        return file.read(2**16)


def _refuse_columns(options: Mapping[str, Any], format_name: str) -> None:
    for key in ("label", "smiles"):
        if options.get(key):
            raise FairfoldError(f"`{key}` chooses a column, but {format_name} has none.")


def _named(found: Collection, options: Mapping[str, Any]) -> Collection:
    """With the names that the user gives to the labels 0, 1, 2 and so on."""

    def checked(key: str, labels: Array) -> tuple[str, ...]:
        names: Sequence[str] = options.get(key, ())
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
