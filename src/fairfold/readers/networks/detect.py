"""Reading one network, in a format that is detected from its files."""

from collections.abc import Collection, Sequence
from pathlib import Path

from fairfold.bundle import Json
from fairfold.errors import FairfoldError
from fairfold.readers.files.archive import Member, files_at
from fairfold.readers.files.column_roles import has_tables
from fairfold.readers.graphs.graphml import graphml_among
from fairfold.readers.networks.builder import NetworkBuilder
from fairfold.readers.networks.linqs import read_linqs
from fairfold.readers.networks.npz import read_npz
from fairfold.readers.networks.slif import read_slif
from fairfold.readers.networks.tabular import read_graphml, read_tables

_LINQS, _SLIF, _ARRAYS = {".content", ".cites"}, {".localmodel", ".lsf"}, {".npy"}
_FOR_ANY_FORMAT = {"threshold", "undirected", "largest_component", "like", "headings", "split_by"}
_FOR_GRAPHML = {"label", "group", "type", "ignore"}


def is_network(found: Sequence[Member]) -> bool:
    """Return whether files are in a format of networks. GraphML may as well hold whole graphs."""
    suffixes = _suffixes(found)
    return has_tables(found) or suffixes == _ARRAYS or bool(suffixes & (_LINQS | _SLIF))


def read_network(path: Path, options: Json) -> NetworkBuilder:
    """Read the files in the format that their suffixes or their content indicate.

    The option `split_by`, which is `{"column": NAME}`, fills the split keys from a column. Arrays
    fill them from their masks.
    """
    with files_at(path) as found:
        suffixes = set() if "nodes" in options else _suffixes(found)
        if suffixes & (_LINQS | _SLIF):
            _check_options(options)
            return read_linqs(found) if suffixes & _LINQS else read_slif(found)
        if suffixes == _ARRAYS:
            _check_options(options)
            return read_npz(found, wants_labels=options.get("label") is not False)
        if "nodes" in options or has_tables(found):
            return read_tables(found, options)
        if files := graphml_among(found):
            _check_options(options, _FOR_GRAPHML)
            return read_graphml(files, options)
        if path.is_dir() and ".npz" in suffixes:
            raise FairfoldError("give the path of the .npz file itself, and not of its folder.")
        return read_tables(found, options)


def _suffixes(found: Sequence[Member]) -> set[str]:
    return {member.path.suffix.lower() for member in found}


def _check_options(options: Json, for_columns: Collection[str] = ()) -> None:
    """Refuse the options for tables, except those `for_columns` of a format that has columns."""
    if "split_by" in options and not for_columns:
        raise FairfoldError("a split by a column needs a table of nodes, which this is not.")
    for key, value in options.items():
        if key not in {*_FOR_ANY_FORMAT, *for_columns} and value is not False:
            raise FairfoldError(f"`{key}` is for tables of nodes and edges, which this is not.")
