"""The table that a finished run prints."""

from collections.abc import Sequence

from fairfold.bundle import Json
from fairfold.protocol.trainer import Status


def summarise(title: str, scores: Sequence[Json], datasets: Sequence[Json]) -> str:
    """From the rows of those two tables: the first metric of each cell, then the data's notes."""
    metric = scores[0]["metric"]
    cells = {
        (row["dataset"], row["features"], row["model"]): _score(row)
        for row in scores
        if row["metric"] == metric
    }
    models = list(dict.fromkeys(row["model"] for row in scores))
    rows = [["data set", "features", "folds", "majority", *models]]
    notes = []
    for about in datasets:
        key = about["dataset"], about["features"]
        folds = next(row["folds"] for row in scores if (row["dataset"], row["features"]) == key)
        rows.append(
            [*key, str(folds), f"{about['majority']:.1f}", *(cells[*key, m] for m in models)]
        )
        remarks = [about["notes"]] if about["notes"] else []
        if share := about["test_copies"]:
            remarks.append(f"{share:.1f}% of the test items have an exact copy in training")
        if remarks:
            notes.append(f"{key[0]} ({key[1]}): {'; '.join(remarks)}.")
    if Status.OUT_OF_RESOURCES in cells.values():
        notes.append("OOR: a training passed the time limit. Raise it, and only those run again.")
    heading = f"{title}: test {metric}, mean ± standard deviation over the folds"
    return "\n\n".join(filter(None, [heading, aligned(rows), "\n".join(notes)])) + "\n"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _score(row: Json) -> str:
    return f"{row['mean']:.1f} ± {row['std']:.1f}" if row["status"] == Status.OK else row["status"]
