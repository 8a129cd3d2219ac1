"""GraphML, through networkx: a file for each graph, or many graphs in a file."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

from fairfold.errors import FairfoldError
from fairfold.readers.files.archive import Member, check_size
from fairfold.readers.graphs.graph_tables import Tables
from fairfold.readers.graphs.in_memory import TableBuilder

_NAMESPACE = b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns"'


def graphml_among(found: Sequence[Member]) -> list[Member]:
    """Return the files that start as GraphML does."""
    return [m for m in found if b"<graphml" in m.start(4096).replace(b"\0", b"")]


def graphml_tables(files: Sequence[Member]) -> Tables:
    """Convert GraphML files to the three tables that `graph_tables` reads.

    A graph is named after its file, and if the file has several, also by its number from 1.
    """
    check_size(files)
    builder, stems = TableBuilder(), [re.sub(r"(?i)\.graphml.*", "", str(file)) for file in files]
    are_distinct = len(set(stems)) == len(stems)
    for file, stem in zip(files, stems, strict=True):
        graphs, name = graphs_in(file), stem if are_distinct else str(file.path)
        for number, graph in enumerate(graphs, start=1):
            builder.add_networkx(graph, f"{name} {number}" if graphs[1:] else name)
    return builder.tables(str(files[0]) if len(files) == 1 else "the GraphML files")


def graphs_in(file: Member) -> list[Any]:
    """Return the graphs of a GraphML file, as networkx graphs."""
    from networkx.readwrite.graphml import GraphMLReader  # No other reader needs networkx.

    with file.text() as stream:
        text = stream.read().lstrip().rstrip("\x1a\n ")
    if text.startswith("<?xml"):  # The encoding that it declares no longer applies.
        text = text.partition("?>")[2]
    try:
        with warnings.catch_warnings(action="ignore"):
            content = text.encode().replace(b"<graphml>", _NAMESPACE + b">")
            graphs = list(GraphMLReader()(string=content))
    except Exception as error:  # XML, GraphML and each type of value raise their own errors.
        raise FairfoldError(f"{file} is not readable GraphML ({error}).") from None
    if not graphs:
        raise FairfoldError(f"{file} holds no graph.")
    return graphs
