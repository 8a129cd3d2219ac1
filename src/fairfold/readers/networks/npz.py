"""A network as NumPy arrays in an .npz file. Nothing is ever unpickled.

The arrays have the names of Shchur et al. (2018), of Platonov et al. (2023), or of PyG's `Data`.
"""

from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np

from fairfold.bundle import Array
from fairfold.data.ragged import owners_of
from fairfold.errors import FairfoldError, listed
from fairfold.readers.files.archive import Member, check_size, files_at
from fairfold.readers.files.split_parts import PARTS, joined_parts
from fairfold.readers.networks.builder import FeatureEntries, NetworkBuilder, Place

_WIDEST = 2**26
"""A sparse matrix that claims more columns than this is taken to be damaged."""
_LINKS = ("adj_indptr", "edges", "edge_index")
_FEATURES = ("attr_matrix", "node_features", "x")
_LABELS = ("labels", "node_labels", "y")
MASKS = ("train_mask", "val_mask", "test_mask")
"""PyG's names for the masks of the `PARTS`. Platonov et al. have their plurals."""


class _Arrays:
    """The arrays of one file, each of which is read when it is asked for."""

    def __init__(self, found: Sequence[Member]) -> None:
        self._members = {m.path.stem: m for m in found if m.path.suffix.lower() == ".npy"}
        check_size([*self._members.values()])
        self.unread = set(self._members)

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self._members), None)

    def read(self, name: str, kinds: str = "biuf", dimensions: Sequence[int] = (1,)) -> Array:
        """Return an array, after checking its NumPy `kinds` of type and its `dimensions`."""
        if name not in self._members:
            raise FairfoldError(f"it lacks the array `{name}`.")
        self.unread.discard(name)
        with self._members[name].binary() as file:
            try:
                array = np.lib.format.read_array(file, allow_pickle=False)
            except (ValueError, MemoryError, TokenError) as error:
                raise FairfoldError(
                    f"`{name}` is damaged, or holds Python objects, which are never loaded "
                    f"({error}). Save it as plain numbers or text."
                ) from None
        if (
            array.dtype.kind not in (kinds if array.size else f"{kinds}f")
            or array.ndim not in dimensions
        ):
            what = {"iu": "integers", "US": "text"}.get(kinds, "numbers")
            raise FairfoldError(
                f"expected `{name}` as {what} in {' or '.join(map(str, dimensions))} dimensions, "
                f"found {array.dtype} of the shape {array.shape}."
            )
        return np.char.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array

    def sparse(self, prefix: str) -> tuple[FeatureEntries, int, int]:
        """Return the entries, the height and the width of a matrix in compressed sparse rows."""
        offsets, columns, shape = (
            self.read(f"{prefix}_{part}", "iu").astype(np.int64)
            for part in ("indptr", "indices", "shape")
        )
        values = self.read(f"{prefix}_data")
        if not (
            len(shape) == 2
            and 0 <= shape[1] < _WIDEST
            and 0 < len(offsets) == shape[0] + 1
            and offsets[0] == 0
            and offsets[-1] == len(columns) == len(values)
            and (np.diff(offsets) >= 0).all()
            and ((columns >= 0) & (columns < shape[1])).all()
        ):
            raise FairfoldError(f"the arrays `{prefix}_*` are no matrix in compressed sparse rows.")
        rows, kept = owners_of(offsets), values != 0
        return FeatureEntries(rows[kept], columns[kept], values[kept]), int(shape[0]), int(shape[1])


def read_npz(found: Sequence[Member], wants_labels: bool = True) -> NetworkBuilder:
    """Read the arrays of an .npz file as one network, with its masks as the split keys."""
    arrays, builder = _Arrays(found), NetworkBuilder()
    links, sizes = _links(arrays, builder)
    sizes |= _features(arrays, builder)
    if name := wants_labels and arrays.first_of(*_LABELS):
        labels = _labels(arrays, name)
        sizes[name] = len(labels)
    if not sizes:
        raise FairfoldError("it has neither features nor labels, and so no nodes.")
    nodes = next(iter(sizes.values()))
    ids = [str(node) for node in range(nodes)]
    if arrays.first_of("node_names"):
        ids = arrays.read("node_names", "iuUS").astype(str).tolist()
        sizes["node_names"] = len(ids)
    if (masks := _masks(arrays)) is not None:
        sizes["the masks"] = len(masks)
    if len(set(sizes.values())) > 1:
        counts = ", ".join(f"{size:,} in {array}" for array, size in sizes.items())
        raise FairfoldError(f"the arrays differ in their number of nodes: {counts}.")
    if outside := links[(links < 0) | (links >= nodes)].tolist():
        raise FairfoldError(f"a link names node {outside[0]}, but the nodes are 0 to {nodes - 1}.")
    for node, node_id in enumerate(ids):
        builder.add_node(node_id, labels[node] if name else "", Place("the arrays", node, "node"))
    builder.add_links(links)
    builder.split_keys = [] if masks is None else joined_parts(masks)
    if wants_labels and arrays.unread:
        builder.repairs[f"arrays not used ({listed(sorted(arrays.unread))})"] = len(arrays.unread)
    return builder


def count_masks(path: Path) -> int:
    """Return the number of splits that the masks in a file give. It is 0 in any other format."""
    with files_at(path) as found:
        masks = _masks(_Arrays(found))
    return 0 if masks is None else masks.shape[1]


def _links(arrays: _Arrays, builder: NetworkBuilder) -> tuple[Array, dict[str, int]]:
    """Return a row of source and target for each link, and the number of nodes if they tell it."""
    match arrays.first_of(*_LINKS):
        case None:
            raise FairfoldError(
                "expected the links as `edge_index`, `edges` or the sparse matrix `adj_*`, and "
                f"found only {listed(sorted(arrays.unread))}."
            )
        case "adj_indptr":
            entries, height, width = arrays.sparse("adj")
            builder.repairs["link weights not used"] = int(np.sum(np.not_equal(entries.values, 1)))
            return np.column_stack(entries[:2]), {"adj's rows": height, "its columns": width}
        case name:
            links = arrays.read(name, "iu", [2])
    if (pairs := links if name == "edges" else links.T).shape[1] != 2:
        expected = "(links, 2)" if name == "edges" else "(2, links)"
        raise FairfoldError(f"expected `{name}` in the shape {expected}, found {links.shape}.")
    builder.lists_each_edge_once = name == "edges"
    return pairs, {}


def _features(arrays: _Arrays, builder: NetworkBuilder) -> dict[str, int]:
    """Add the features to `builder`, and return their number of nodes, if there are any."""
    if name := arrays.first_of(*_FEATURES):
        matrix = arrays.read(name, dimensions=[1, 2])
        matrix = matrix[:, None] if matrix.ndim == 1 else matrix
        rows, columns = matrix.nonzero()
        entries, (height, width) = (
            FeatureEntries(rows, columns, matrix[rows, columns]),
            matrix.shape,
        )
    elif name := arrays.first_of("attr_indptr"):
        entries, height, width = arrays.sparse("attr")
        if len(np.unique(np.multiply(entries.rows, width) + entries.columns)) < len(entries.rows):
            raise FairfoldError("the matrix `attr_*` lists an entry twice.")
    else:
        return {}
    if np.isinf(entries.values).any():
        node = np.asarray(entries.rows)[np.isinf(entries.values)][0]
        raise FairfoldError(f"node {node} has an infinite feature. Use NaN for a missing one.")
    builder.repairs["missing measurements imputed"] = int(np.isnan(entries.values).sum())
    builder.entries.append(entries)
    builder.features = [f"feature {column + 1}" for column in range(width)]
    return {name: height}


def _labels(arrays: _Arrays, name: str) -> list[str]:
    """Return each node's label as a table would have it. NaN or a negative integer is none."""
    labels = arrays.read(name, "biufUS", [1, 2])
    if labels.ndim == 2 and labels.shape[1] != 1:
        raise FairfoldError(f"`{name}` has {labels.shape[1]} columns, but a node has one class.")
    if (labels := labels.ravel()).dtype.kind in "US":
        return list(labels.astype(str).tolist())
    known = labels[~np.isnan(labels)].astype(np.float64)
    if not (np.abs(known) < 2**53).all():
        raise FairfoldError(f"`{name}` holds {known[np.abs(known).argmax()]:g}, which is no class.")
    if (known % 1).any():
        return [str(value) for value in labels.tolist()]
    codes = np.nan_to_num(labels, nan=-1).astype(np.int64)
    if not arrays.first_of("class_names"):
        return ["" if code < 0 else str(code) for code in codes.tolist()]
    names = arrays.read("class_names", "US").astype(str).tolist()
    if codes.max(initial=-1) >= len(names):
        raise FairfoldError(f"`{name}` holds {codes.max()}, but `class_names` has {len(names)}.")
    return ["" if code < 0 else names[code] for code in codes.tolist()]


def _masks(arrays: _Arrays) -> Array | None:
    """Return each node's position in `PARTS`, or -1, with a column for each split.

    The result is None if there are no masks. Those for validation may be absent.
    """
    masks = {}
    for part, stem in enumerate(MASKS):
        if name := arrays.first_of(stem, f"{stem}s"):
            mask = arrays.read(name, dimensions=[1, 2])
            if not np.isin(mask, (0, 1)).all():
                raise FairfoldError(f"`{name}` must be true or false for each node.")
            masks[part] = (np.atleast_2d(mask).T if name != stem or mask.ndim == 1 else mask) == 1
    if not masks:
        return None
    # One mask may serve all splits, as the test mask of WikiCS does.
    shapes = {mask.shape for mask in masks.values()}
    if len({nodes for nodes, _ in shapes}) > 1 or len({n for _, n in shapes} - {1}) > 1:
        raise FairfoldError(f"the masks differ in shape: {listed([*map(str, sorted(shapes))])}.")
    homes = np.full(max(shapes), -1)
    for part, mask in masks.items():
        for node, split in np.argwhere(mask & (homes >= 0))[:1]:
            raise FairfoldError(
                f"in split {split}, node {node} is in the masks of both "
                f"{PARTS[homes[node, split]]} and {PARTS[part]}."
            )
        homes = np.where(mask, part, homes)
    return homes
