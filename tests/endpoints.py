"""Small molecules with measured or binary endpoints, as a learner gets them."""

import tempfile
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from fairfold.contract.samples import Sample
from fairfold.core.learner import Fold, Labelled
from fairfold.core.scoring import METRICS
from fairfold.data.features import GraphData, node_features
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.readers.graphs.detect import read_graphs
from molecules import RINGS

SMILES = ["".join(parts) for parts in product(RINGS[:10], ["C", "CC", "OCCC"], ["C(=O)O", "CN"])]
ENDPOINTS = ("whole", "gaps", "constant", "empty")
TRAINING = 42


def molecule_data(smiles, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.smi").write_text("\n".join(smiles))
        graphs = read_graphs(Path(folder, "m.smi"), **options).graphs
    return GraphData(graphs, node_features(graphs, ("labels",)))


@cache
def sample_of(kind, unit=1.0):
    """In training, one endpoint has gaps, one has only ones, and one has no label."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(SMILES))
    signals = np.array([(len(s) / 4, 2 * ("N" in s) + ("c" in s), 0, 0) for s in SMILES])
    rows = signals + rng.normal(0, 0.3, signals.shape)
    rows = rows if kind == "regression" else 1.0 * (rows > np.median(rows, axis=0))
    rows[order[:TRAINING], 2:] = 1, np.nan
    rows[rng.random(len(rows)) < 0.3, 1] = np.nan
    if kind == "classification":
        labels = Labels.of(
            [["abc"[int(row[0]) + ("N" in s)]] for row, s in zip(rows, SMILES, strict=True)]
        )
    else:
        labels = Values.of_rows(TargetKind(kind), ENDPOINTS, rows * unit)
    train, validation, test = np.split(order, [TRAINING, 51])
    fold = Fold(*(Labelled(part, labels.take(part)) for part in (train, validation)))
    metric = METRICS["rmse" if kind == "regression" else "accuracy"]
    return Sample(molecule_data(SMILES), labels, fold, test, metric.turned)


def labelled_for(sample, endpoint):
    """The training units that have a label for the endpoint, and those labels."""
    values = sample.fold.train.labels.values[:, endpoint]
    return sample.fold.train.units[~np.isnan(values)], values[~np.isnan(values)]
