"""The CPU hours of the whole `fair-comparison` study, as `fairfold estimate` gives them.

python benchmarks/whole_study.py RELEASE FULL LIGHT    records three estimates in estimates.csv
python benchmarks/whole_study.py                       only writes the docs' table again

Each argument is a file with the output of `fairfold estimate fair-comparison --json`, made on one
machine from an empty store: by release 0.1.0, by this code, and by this code with `--budget light`.

A cell's hours for stock PyG are the release's, times the ratio of their epoch times in epochs.csv,
times the trainings that stock runs for each of ours: it shares none between the two stopping rules.
"""

import csv
import json
import sys
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import reference
from fairfold import shipped
from fairfold.report.papers.errica import setting
from fairfold.study.load import load_study

ESTIMATES = Path(__file__).with_name("estimates.csv")
EPOCHS = Path(__file__).with_name("epochs.csv")
PAGE = shipped.ROOT / "docs/results/speed.md"
NAMES = "dataset", "features", "model"
SIDES, ENDS = ("release", "full", "light"), ("least", "most")


def record(files):
    """Write a row for each cell, with both ends of each of the three estimates."""
    with ESTIMATES.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*NAMES, *(f"{side}_{end}" for side in SIDES for end in ENDS)])
        for rows in zip(*(json.loads(path.read_text()) for path in files), strict=True):
            [names] = {tuple(row[name] for name in NAMES) for row in rows}
            ends = (row[f"{end}_hours"] for row in rows for end in ENDS)
            writer.writerow([*names, *(f"{end:.4g}" for end in ends)])


@cache
def hours(side):
    """Return each cell's least and most hours, by its data set, features and model."""
    if side == "stock":
        factors = stock_factors()
        return {n: [factors[n] * end for end in ends] for n, ends in hours("release").items()}
    rows = csv.DictReader(ESTIMATES.read_text().splitlines())
    return {
        tuple(row[name] for name in NAMES): [float(row[f"{side}_{end}"]) for end in ENDS]
        for row in rows
    }


def stock_factors():
    """Return how many times as long as the release stock PyG would take for each cell."""
    from speed import ratios  # It imports torch, which the other figures do not need.

    rows, study = csv.DictReader(EPOCHS.read_text().splitlines()), load_study(setting.STUDY)
    of_epochs = {(d, model): geometric_mean(filter(None, r)) for model, d, r in ratios(rows)}
    finals, factors = study.protocol.final_runs, {}
    for cell in study.cells:
        dataset, points = cell.variant.name, cell.grid.size
        of_trainings = (points + finals) / (points / 2 + finals)
        factors[dataset, cell.variant.features, cell.model] = (
            of_epochs[dataset, cell.model] * of_trainings
        )
    return factors


def total(side, model=None):
    """Return the least and the most hours of one model's cells, or of all."""
    ranges = (ends for names, ends in hours(side).items() if model in (None, names[-1]))
    return [sum(end) for end in zip(*ranges, strict=True)]


def rounded(ends):
    return [float(f"{end:.2g}") for end in ends]


def estimates():
    """Yield the header and rows of the table of each model's hours, and of the gain in all."""
    sides = "stock", *SIDES
    yield "Model", "Stock PyG", "Release 0.1.0", "`full`", "`light`"
    for model in [*dict.fromkeys(names[-1] for names in hours("full")), None]:
        ranges = (rounded(total(side, model)) for side in sides)
        yield model or "All", *(" to ".join(f"{end:,.10g}" for end in ends) for ends in ranges)
    gains = ([a / b for a, b in zip(total("release"), total(s), strict=True)] for s in SIDES[1:])
    yield "Times less than the release", "", "", *(f"{a:.3g} and {b:.3g}" for a, b in gains)


if __name__ == "__main__":
    if len(sys.argv) not in (1, 1 + len(SIDES)):
        raise SystemExit(__doc__)
    if sys.argv[1:]:
        record(map(Path, sys.argv[1:]))
    PAGE.write_text(reference.page([estimates], PAGE))
