"""Runs cells of the papers' studies on the light budget, and records them in the docs.

python benchmarks/light.py STUDY              runs its cells that are "not run", cheapest first
python benchmarks/light.py STUDY PATTERN ...  only those that match, as DATASET/FEATURES/MODEL
python benchmarks/light.py STUDY --list       lists the cells, and runs none
python benchmarks/light.py                    only writes the docs' tables again

To run a cell again, delete its rows from docs/results/light.csv. benchmarks/reference.py says
where to run this script, and how an interrupted cell goes on.
"""

import argparse
import csv
import io
import sys
from collections import Counter
from fnmatch import fnmatchcase
from functools import cache
from statistics import fmean, pstdev, stdev

import reference
import whole_study
from fairfold import shipped
from fairfold.report.papers.errica import setting
from fairfold.report.result_rows import rounded_score
from fairfold.store.files import read_json, write_text
from fairfold.study.budgets import Budget
from fairfold.study.load import load_study
from reference import NOT_RUN

DOCS = shipped.ROOT / "docs"
SCORES = DOCS / "results/light.csv"
NAMES = "study", "dataset", "features", "model"
COLUMNS = *NAMES, "metric", "scores", "validation", "cpu_seconds", "chosen"

GNN_DATA = "NCI1", "PROTEINS", "ENZYMES", "IMDB-BINARY", "IMDB-MULTI"
SCREENS = "NCI-1", "NCI-33", "NCI-41"
RELATIONAL_DATA = "WebKB", "UW-CSE", "WebKB-pages", "Cora-ER"  # From the cheapest to the dearest.
FAR_SHORT = 5
DATA = {setting.STUDY: GNN_DATA, "universum": SCREENS, "markov-logic": RELATIONAL_DATA}


@cache
def light_study(name):
    return load_study(name, Budget.LIGHT)


@cache
def cells(study):
    """Return the cells of a study that the docs report, by their names, in the study's order."""
    return {
        (study, cell.variant.name, cell.variant.features or "default", cell.model): cell
        for cell in light_study(study).cells
        if cell.variant.data.name in DATA[study] or cell.model == "baseline"
    }


def cost(cell):
    """Return a value by which the cheaper of a study's cells comes first."""
    dataset = cell.variant.data.name
    if dataset in RELATIONAL_DATA:
        return RELATIONAL_DATA.index(dataset), cell.grid.size
    if dataset in SCREENS:
        return cell.variant.labelled + sum(cell.grid.values("universum_size")), cell.grid.size
    return fmean(whole_study.hours("light")[dataset, cell.variant.features, cell.model])


def recorded():
    """Return the rows of docs/results/light.csv, by their cell's names and their metric."""
    rows = csv.DictReader(SCORES.read_text().splitlines())
    return {(*(row[name] for name in NAMES), row["metric"]): row for row in rows}


def missing(study, patterns=("*",)):
    """Return the cells that match a pattern and have no scores yet, cheapest first."""
    done = {key[:-1] for key in recorded()}
    by_cost = sorted(cells(study), key=lambda names: cost(cells(study)[names]))
    paths = {"/".join(names[1:]): names for names in by_cost}
    for pattern in patterns:
        if not any(fnmatchcase(path, pattern) for path in paths):
            raise SystemExit(f"No cell that the docs report matches {pattern}. See --list.")
    matching = (path for path in paths if any(fnmatchcase(path, p) for p in patterns))
    return [path for path in matching if paths[path] not in done]


def record(study, name, path, cpu_seconds):
    """Add a row for each metric of the cell whose `scores.json` is at `path`.

    `scores` has a value for each fold, and `chosen` too, for each parameter that the grid varies.
    `validation` is the winners' mean, by the first metric.
    """
    names, content = (study, *name.split("/")), read_json(path)
    folds, grid, rows = content["folds"], cells(study)[names].grid, recorded()
    if failures := {fold["status"] for fold in folds} - {"ok"}:
        print(f"{name} is not recorded: a fold is marked {min(failures)!r}.", file=sys.stderr)
        return
    winners = [fold["chosen"] for fold in folds]
    varied = [key for key in winners[0]["point"] if len(grid.values(key)) > 1]
    chosen = (f"{key}={spaced(winner['point'][key] for winner in winners)}" for key in varied)
    validation = rounded_score(fmean(winner["validation"] for winner in winners))
    shared = round(cpu_seconds), "; ".join(chosen)
    for metric in content["metrics"]:
        scores = spaced(rounded_score(fold["scores"][metric]) for fold in folds)
        rows[*names, metric] = dict(
            zip(COLUMNS, (*names, metric, scores, validation, *shared), strict=True)
        )
        validation = None
    writer = csv.DictWriter(text := io.StringIO(), COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows[key] for key in sorted(rows))
    write_text(SCORES, text.getvalue())


def spaced(values):
    return " ".join(map(str, values))


def scores_of(names, metric="accuracy"):
    """Return a cell's score on each fold, or nothing if it has not been run."""
    row = recorded().get((*names, metric))
    return [float(score) for score in row["scores"].split()] if row else []


def text_of(names, metric="accuracy"):
    scores, digits = scores_of(names, metric), 1 if metric == "accuracy" else 3
    return f"{fmean(scores):.{digits}f} ± {pstdev(scores):.{digits}f}" if scores else NOT_RUN


def seconds_taken(wanted):
    """Return the CPU seconds of each of the cells that has been run, by its names."""
    rows = recorded().items()
    return {key[:-1]: int(row["cpu_seconds"]) for key, row in rows if key[:-1] in wanted}


def minutes(wanted):
    """Return the CPU minutes of those of the cells that have been run."""
    return f"{sum(seconds_taken(wanted).values()) / 60:.0f}"


def by_variant(study, text, datasets=None):
    """Yield the header and rows of a table with the `text` of each cell, and the models across."""
    wanted = [names for names in cells(study) if datasets is None or names[1] in datasets]
    models = [*dict.fromkeys(names[-1] for names in wanted)]
    yield "Data set", *models, "CPU min"
    for variant in dict.fromkeys(names[:-1] for names in wanted):
        row, (_, dataset, features) = [(*variant, model) for model in models], variant
        title = f"{dataset}, {features}" if dataset in setting.SOCIAL else dataset
        yield title, *(text(names) if names in wanted else "" for names in row), minutes(row)


def published(names):
    """Return Errica et al.'s mean and standard deviation for a cell."""
    _, dataset, features, model = names
    return setting.published()["scores"][dataset][features][model]


def light():
    """Yield the table of the GNN study, with the published scores in brackets."""
    return by_variant(setting.STUDY, lambda n: "{} ({} ± {})".format(text_of(n), *published(n)))


def agreement():
    """Yield the table that counts the GNN study's cells by their distance from the paper's."""
    wanted = cells(setting.STUDY)
    gaps = {n: fmean(scores) - published(n)[0] for n in wanted if (scores := scores_of(n))}
    sides = Counter(0 if abs(gap) <= published(n)[1] else gap / abs(gap) for n, gap in gaps.items())
    short = [f"{n[3]} on {n[1]} ({n[2]})" for n, gap in gaps.items() if gap < -FAR_SHORT]
    yield (
        "Scores",
        "Within one published deviation",
        "Above it",
        "Below it",
        f"Over {FAR_SHORT} points short",
        "CPU min",
    )
    yield (
        f"{len(gaps)} of {len(wanted)}",
        sides[0],
        sides[1],
        sides[-1],
        ", ".join(short) or "none",
        minutes(wanted),
    )


def costs():
    """Yield the table that holds the GNN study's CPU hours against their estimates."""
    taken = {n[1:]: seconds / 3600 for n, seconds in seconds_taken(cells(setting.STUDY)).items()}
    ranges = [whole_study.hours("light")[names] for names in taken]
    within = sum(a <= hours <= b for hours, (a, b) in zip(taken.values(), ranges, strict=True))
    least, most = sum(a for a, _ in ranges), sum(b for _, b in ranges)
    yield "Scores", "Estimated CPU hours", "Measured", "Scores whose time was within its range"
    yield len(taken), f"{least:.1f} to {most:.1f}", f"{sum(taken.values()):.1f}", within


def universum():
    return by_variant("universum", text_of)


def gains():
    """Yield the table of each model's mean gain over gBoost, by the number of labelled graphs."""
    found = {}
    for names, cell in cells("universum").items():
        ours, theirs = scores_of(names), scores_of((*names[:-1], "gboost"))
        gaps = found.setdefault(cell.model, {}).setdefault(cell.variant.labelled, [])
        gaps += [a - b for a, b in zip(ours, theirs, strict=True)] if ours and theirs else []

    def text(gaps):
        if not gaps:
            return NOT_RUN
        return f"{fmean(gaps):+.1f} ± {stdev(gaps) / len(gaps) ** 0.5:.1f} ({len(gaps)})"

    yield "Gain over `gboost`", *(f"{size:,} labelled" for size in found.pop("gboost"))
    for model, by_size in found.items():
        yield model, *map(text, by_size.values())


def universum_costs():
    """Yield the table of how many folds of `ugboost-tuned` selected each Cu."""
    counts, rows = {}, recorded()
    for names, cell in cells("universum").items():
        if cell.model == "ugboost-tuned":
            values = cell.grid.values("universum_cost")
            count = counts.setdefault(
                cell.variant.labelled, Counter(dict.fromkeys(map(str, values), 0))
            )
            if row := rows.get((*names, "accuracy")):
                chosen = dict(part.split("=") for part in row["chosen"].split("; "))
                count.update(chosen["universum_cost"].split())
    yield "Folds that selected", *(f"Cu = {value}" for value in next(iter(counts.values())))
    for size, count in counts.items():
        yield f"{size:,} labelled", *(n if count.total() else NOT_RUN for n in count.values())


def auc():
    return by_variant("markov-logic", lambda names: text_of(names, "auc"), RELATIONAL_DATA[1:])


def cll():
    return by_variant("markov-logic", lambda names: text_of(names, "cll"), RELATIONAL_DATA[1:])


def webkb():
    return by_variant("markov-logic", text_of, RELATIONAL_DATA[:1])


TABLES = {
    reference.PAGE: (light, agreement),
    whole_study.PAGE: (costs,),
    DOCS / "results/subgraphs.md": (universum, gains, universum_costs),
    DOCS / "results/markov-logic.md": (auc, cll, webkb),
}


def write_pages():
    for path, tables in TABLES.items():
        path.write_text(reference.page(tables, path))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("study", nargs="?", choices=DATA)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--list", action="store_true")
    options = parser.parse_args()
    names = missing(options.study, options.patterns) if options.study else []
    if options.list:
        print(*names, sep="\n")
        return
    write_pages()
    for name in names:
        record(options.study, name, *reference.run(options.study, name, Budget.LIGHT))
        write_pages()


if __name__ == "__main__":
    main()
