"""The cost of the whole `fair-comparison` study, extrapolated for stock PyG from our estimate.

    fairfold estimate fair-comparison --json > estimate.json
    python benchmarks/whole_study.py estimate.json benchmarks/epochs.csv

A cell's stock hours are ours, times the ratio of epoch times, times the trainings that stock runs
for each of ours: it shares none between the two stopping rules. Start from an empty store.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from cases import cell_for, study
from speed import ratios


def main(estimate, epochs):
    with Path(epochs).open() as file:
        measured = {(model, dataset): r for model, dataset, r in ratios(csv.DictReader(file))}
    finals = study().protocol.final_runs
    hours, unfit = defaultdict(lambda: [0.0] * 4), defaultdict(set)
    for row in json.loads(Path(estimate).read_text()):
        model, dataset = row["model"], row["dataset"]
        fitting = [ratio for ratio in measured[model, dataset] if ratio]
        points = cell_for(dataset, model).grid.size
        factor = (
            geometric_mean(fitting) * (points + finals) / (points / 2 + finals) if fitting else 0
        )
        ours = row["least_hours"], row["most_hours"]
        for name in (model, "all"):
            added = (*ours, *(factor * figure for figure in ours))
            hours[name] = [total + more for total, more in zip(hours[name], added, strict=True)]
        if not fitting:
            unfit[model].add(dataset)

    print("| Model | fairfold | Stock PyG | Stock's figure leaves out |\n|---|---|---|---|")
    for name in sorted(hours, key=lambda name: name == "all"):
        a, b, c, d = (f"{float(f'{figure:.2g}'):,.0f}" for figure in hours[name])
        print(f"| {name} | {a} to {b} | {c} to {d} | {', '.join(sorted(unfit[name]))} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
