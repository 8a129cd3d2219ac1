"""A network in memory through the whole workflow, with a shipped GNN and a library's module."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from fairfold import api
from networks import homophilous
from projects import Project


@pytest.mark.slow
def test_gnns_are_pruned_scored_on_overlapping_masks_and_exported(tmp_path):
    import torch
    from torch_geometric.data import Data
    from torch_geometric.nn import GCN

    features, codes, links = homophilous()
    arrays = {"x": features.astype(np.float32), "edge_index": np.array(links.nonzero(), np.int64)}
    homes = np.column_stack([np.roll(np.arange(120) // 30, shift) for shift in (0, 9)]).clip(max=2)
    masks = {f"{part}_mask": homes == n for n, part in enumerate(("train", "val", "test"))}
    data = Data(**{k: torch.tensor(v) for k, v in (arrays | masks | {"y": codes}).items()})
    search = {"epochs": 27, "learning_rate": [1e-6, 0.05, 1e-5]}
    library = {"hidden_channels": 8, "num_layers": 2, "transforms": "ToUndirected"}
    results = api.run(
        "s",
        datasets={"d": {"data": data, "splits": "published"}},
        models={"gcn": {"grid": "small", **search}, "own": {"learner": GCN, **search, **library}},
        protocol={"pruning": "halving", "final_runs": 1},
        cores=1,
    )
    assert (results.scores["mean"] > 85).all()
    assert set(results.trials.query("status == 'pruned'")["model"]) == {"gcn", "own"}
    # Half of the nodes are tested each time, and the corrected variance is told so.
    scores = json.loads((tmp_path / "results/s/cells/d/default/gcn/scores.json").read_text())
    assert [(fold["tested"], fold["untested"]) for fold in scores["folds"]] == [(60, 60)] * 2

    project = Project(tmp_path)
    np.savez("new.npz", **arrays)
    for model in ("gcn", "own"):
        project.call("fairfold", "export", "s.yaml", "--model", model, "--no-score", "-o", "m.zip")
        printed = project.call("fairfold", "predict", "m.zip", "new.npz", "--trust-code")
        table = pd.read_csv(io.StringIO(printed[printed.index("id,") :]), nrows=120)
        assert (table["predicted"] == codes).mean() > 0.85
