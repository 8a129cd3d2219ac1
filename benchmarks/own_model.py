"""The tutorial's model with 24 grid points on PROTEINS: halving, against a plain PyG loop.

python benchmarks/own_model.py

Both sides are whole programs on one core, with the same grid, folds and early stopping, and one
final run. The plain one collates its validation batches once, and keeps the best weights in memory.
"""

import copy
import itertools
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import yaml

from start_up import NET, run, scores, timed

GRID = {
    "hidden": [32, 64, 128],
    "learning_rate": [0.01, 0.001],
    "weight_decay": [0, 1e-4],
    "batch_size": [32, 128],
}
STOPPING = {"epochs": 50, "patience": 20}
STUDY = {
    "datasets": ["PROTEINS"],
    "models": {"mine": {"learner": "net.py:Net", **GRID, **STOPPING}},
    "protocol": {"folds": 5, "final_runs": 1, "pruning": "halving"},
}


def plain_loop():
    """Run the same study as one would by hand, and write its test accuracies."""
    import torch
    from torch.nn.functional import cross_entropy
    from torch_geometric.loader import DataLoader

    import stock

    sys.path.insert(0, ".")
    from net import Net

    torch.set_num_threads(1)
    graphs = stock.read_tu(Path(os.environ["FAIRFOLD_MIRROR"], "tu/PROTEINS.zip"), attributes=False)

    def batches(units, size, shuffle=False):
        return DataLoader([graphs[unit] for unit in units], size, shuffle)

    @torch.no_grad()
    def evaluate(model, loader):
        model.eval()
        found, truth = (torch.cat(p) for p in zip(*((model(b), b.y) for b in loader), strict=True))
        return float(cross_entropy(found, truth)), 100 * float(
            (found.argmax(1) == truth).float().mean()
        )

    def train(part, hidden, learning_rate, weight_decay, batch_size):
        model = Net(graphs[0].num_features, hidden, 2)
        optimiser = torch.optim.Adam(model.parameters(), learning_rate, weight_decay=weight_decay)
        training, validation = (
            batches(part["train"], batch_size, True),
            [*batches(part["validation"], 256)],
        )
        best = (float("inf"), 0, 0, None)
        for epoch in range(STOPPING["epochs"]):
            model.train()
            for batch in training:
                optimiser.zero_grad()
                cross_entropy(model(batch), batch.y).backward()
                optimiser.step()
            loss, accuracy = evaluate(model, validation)
            if loss <= best[0]:
                best = loss, accuracy, epoch, copy.deepcopy(model.state_dict())
            if epoch - best[2] >= STOPPING["patience"]:
                break
        model.load_state_dict(best[3])
        return best[1], model

    torch.manual_seed(0)
    accuracies = []
    for fold in json.loads(next(Path().glob("results/*/data/*/*/splits.json")).read_bytes()):
        [part] = fold["model_selection"]
        winner = max(itertools.product(*GRID.values()), key=lambda point: train(part, *point)[0])
        accuracies.append(evaluate(train(part, *winner)[1], batches(fold["test"], 256))[1])
    Path("plain.json").write_text(json.dumps(accuracies))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "net.py").write_text(NET)
        (folder / "s.yaml").write_text(yaml.safe_dump(STUDY))
        _, ours = run("s.yaml", folder, 1)
        print(
            f"fairfold: {ours:.0f} CPU s, accuracy {fmean(map(float, scores(folder))):.1f}",
            flush=True,
        )
        _, plain = timed([sys.executable, Path(__file__).resolve(), "plain"], folder, 1)
        accuracy = fmean(json.loads((folder / "plain.json").read_bytes()))
        print(f"Plain loop: {plain:.0f} CPU s, accuracy {accuracy:.1f}. Ratio: {plain / ours:.2f}")


if __name__ == "__main__":
    plain_loop() if sys.argv[1:] else main()
