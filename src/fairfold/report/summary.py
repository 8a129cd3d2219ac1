"""The summary that a finished run prints, and the alignment of plain-text tables."""

from collections.abc import Mapping, Sequence

from fairfold.bundle import Json
from fairfold.report.render import Bold, starred
from fairfold.report.scales import digits_for, number_text
from fairfold.report.spread import spread_text
from fairfold.training.result import Status

Marks = Mapping[tuple[str, str, str], type[Bold]]
"""The mark of each cell that is best or tied with it, by data set, features and model."""


def summarise(
    title: str,
    scores: Sequence[Json],
    datasets: Sequence[Json],
    headlines: Sequence[str] = (),
    marks: Marks | None = None,
) -> str:
    """Return the summary: each cell's first metric, then the headlines, then notes on the data.

    `scores` and `datasets` are the rows of the tables of those names.
    """
    cells: dict[tuple[str, str, str], Json] = {}
    for row in scores:
        cells.setdefault((row["dataset"], row["features"], row["model"]), row)
    parts = []
    for metric in dict.fromkeys(row["metric"] for row in cells.values()):
        rows = [row for row in cells.values() if row["metric"] == metric]
        direction = " (lower is better)" if rows[0].get("better") == "lower" else ""
        spread = spread_text(row["folds"] for row in rows)
        parts.append(f"{title}: test {metric}{direction}, mean ± {spread}")
        parts.append(_table(rows, datasets, marks or {}))
    if marks:
        parts[-1] += "\n** the best mean   * not distinguishable from it"
    notes = [note for about in datasets if (note := _note(about))]
    if any(row["status"] == Status.OUT_OF_RESOURCES for row in scores):
        notes.append(
            "OOR: a training passed its limit of time or memory; `exceeded` in trials.csv says "
            "which. Raise it, and only those run again."
        )
    if any(row.get("oracle") for row in scores):
        notes.append("An oracle reads test labels, and is no competitor.")
    return "\n\n".join(filter(None, [*parts, "\n".join(headlines), "\n".join(notes)])) + "\n"


def _table(scores: Sequence[Json], datasets: Sequence[Json], marks: Marks) -> str:
    """Lay out the scores of one metric with the models across, leaving out empty columns."""
    models = {
        row["model"]: f"{row['model']} (oracle)" if "oracle" in row else row["model"]
        for row in scores
    }
    rows = [["data set", "features", "folds", "majority", "constant", *models.values()]]
    for about in datasets:
        key = about["dataset"], about["features"]
        if own := [row for row in scores if (row["dataset"], row["features"]) == key]:
            digits = digits_for(own[0]["metric"], (row["mean"] for row in own))
            texts = {
                row["model"]: starred(marks.get((*key, row["model"]), str)(score_text(row, digits)))
                for row in own
            }
            majority = "" if about["majority"] is None else f"{about['majority']:.1f}"
            guess = "" if about.get("constant") is None else number_text(about["constant"], digits)
            left = [*key, str(own[0]["folds"]), majority, guess]
            rows.append([*left, *(texts.get(model, "") for model in models)])
    filled = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return aligned(list(zip(*filled, strict=True)))


def _note(about: Json) -> str | None:
    remarks = [about["notes"]] if about["notes"] else []
    if share := about["test_copies"]:
        remarks.append(f"{share:.1f}% of the test items have an exact duplicate in training")
    return f"{about['dataset']} ({about['features']}): {'; '.join(remarks)}." if remarks else None


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Lay out rows as plain text, with each column padded to its widest value."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def score_text(row: Json, digits: int) -> str:
    """Format a row of the scores table as mean ± standard deviation, or as its failure."""
    if row["status"] != Status.OK:
        return str(row["status"])
    spread = "" if row["std"] is None else f" ± {number_text(row['std'], digits)}"
    return number_text(row["mean"], digits) + spread
