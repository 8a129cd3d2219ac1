"""An epoch on the GPU against one on a core of the same machine, at each model's largest shape.

python benchmarks/gpu.py NCI1 DD
"""

import sys
import time
from dataclasses import replace

from cases import Case, cell_for
from epoch import sampled_graphs, shapes

MODELS = ("baseline", "dgcnn", "diffpool", "ecc", "gin", "graphsage")


def seconds(case, device):
    """The better of two epochs, after one to warm up. Validation waits for the GPU."""
    case.inputs = replace(case.inputs, device=device)
    epoch, times = case.ours(), []
    for number in range(3):
        started = time.perf_counter()
        epoch(number)
        times.append(time.perf_counter() - started)
    return min(times[1:])


def main(datasets):
    print(f"| CPU time over GPU time | {' | '.join(MODELS)} |")
    for dataset in datasets:
        ratios = []
        for model in MODELS:
            cell = cell_for(dataset, model)
            point = shapes(cell)[-1]
            case = Case(cell, point, sampled_graphs(dataset, model, point))
            ratios.append(f"{seconds(case, 'cpu') / seconds(case, 'cuda'):.2g}")
        print(f"| {dataset} | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
