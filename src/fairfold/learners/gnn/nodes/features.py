"""A network's node features as a neural model gets them, fitted on the training nodes."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse

from fairfold.bundle import Array, Json
from fairfold.data.network import Network
from fairfold.data.scaling import Scaling


def fit_features(network: Network, train: Array, normalisation: str) -> Json:
    """Return what `node_features` needs to know of the training nodes, for a saved model.

    With `columns`, measurements are scaled as they are for a stack. With `rows`, the magnitudes of
    each node's features add up to 1. With `none`, they stay as they are.
    """
    scaling = vars(Scaling.fit(_matrix(network)[train]))
    return {"normalisation": normalisation, "scaling": {k: v.tolist() for k, v in scaling.items()}}


def node_features(network: Network, fitted: Json) -> Any:
    """Return a sparse matrix with a row for each node, and without missing values.

    The nodes of a network without features get the constant 1.
    """
    if not network.width:
        return sparse.csr_array(np.ones((len(network), 1)))
    matrix, saved = _matrix(network), fitted["scaling"]
    scaling = Scaling(**{k: np.array(v, int if k == "filled" else float) for k, v in saved.items()})
    if fitted["normalisation"] == "columns":
        return scaling.apply(matrix)
    substitutes = np.zeros(network.width)
    substitutes[scaling.filled] = scaling.mean
    matrix.data = np.where(np.isnan(matrix.data), substitutes[matrix.indices], matrix.data)
    if fitted["normalisation"] == "rows":
        sums = abs(matrix).sum(axis=1)
        matrix.data /= np.where(sums > 0, sums, 1).repeat(np.diff(matrix.indptr))
    return matrix


def _matrix(network: Network) -> Any:
    entries = network.feature_values, network.feature_columns, network.feature_offsets
    return sparse.csr_array(entries, (len(network), network.width), np.float64, copy=True)


def sparse_tensor(offsets: Any, columns: Any, values: Any, shape: Any) -> torch.Tensor:
    """Return a tensor in compressed sparse rows, from parts that are known to be valid."""
    with warnings.catch_warnings(action="ignore"):  # torch calls this layout a beta.
        return torch.sparse_csr_tensor(offsets, columns, values, shape, check_invariants=False)


def as_tensor(matrix: Any) -> torch.Tensor:
    """Return one of SciPy's sparse matrices as one of torch's."""
    rows = sparse.csr_array(matrix).sorted_indices()
    offsets, columns = (torch.tensor(p, dtype=torch.long) for p in (rows.indptr, rows.indices))
    values = torch.tensor(rows.data, dtype=torch.get_default_dtype())
    return sparse_tensor(offsets, columns, values, rows.shape)
