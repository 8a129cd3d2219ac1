"""GIN on ENZYMES in plain PyG, as a check of fairfold's score, which is far above the paper's.

python benchmarks/enzymes_gin.py ENZYMES.zip ENZYMES_splits.json

The files are TUDataset's and Errica et al.'s, and config/datasets.yaml has their addresses.
No code of fairfold reads them, trains or scores. There is one configuration, and no search.
"""

import copy
import json
import sys
from pathlib import Path
from statistics import fmean, pstdev

import torch
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader

import stock

CLASSES, BATCH_SIZE, EPOCHS = 6, 32, 250
ARCHITECTURE = {
    "layers": 3,
    "hidden": 32,
    "train_eps": False,
    "dropout": 0.0,
    "pooling": "sum",
    "normalise_input": True,
}


def train(training, validation):
    """Return the network of the last epoch that has the best validation accuracy."""
    torch.manual_seed(0)
    network = stock.Gin(training[0].num_features, CLASSES, **ARCHITECTURE)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, step_size=50, gamma=0.5)
    batches = DataLoader(training, BATCH_SIZE, shuffle=True), [Batch.from_data_list(validation)]
    best_accuracy = 0
    for _ in range(EPOCHS):
        _, accuracy = stock.epoch(network, optimiser, *batches)
        schedule.step()
        if accuracy >= best_accuracy:
            best_accuracy, best_network = accuracy, copy.deepcopy(network)
    return best_network.eval()


def fold_accuracy(graphs, fold):
    """Train on a fold's training graphs, and return the accuracy on its test graphs."""
    [inner] = fold["model_selection"]
    parts = inner["train"], inner["validation"], fold["test"]
    training, validation, test = ([graphs[index] for index in part] for part in parts)
    network, batch = train(training, validation), Batch.from_data_list(test)
    return 100 * float((network(batch).argmax(dim=1) == batch.y).float().mean())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    torch.set_num_threads(1)
    graphs, folds = stock.read_tu(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes())
    accuracies = [fold_accuracy(graphs, fold) for fold in folds]
    print(f"{fmean(accuracies):.1f} ± {pstdev(accuracies):.1f}")
