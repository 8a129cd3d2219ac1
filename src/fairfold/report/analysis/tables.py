"""The tables that any study has."""

from fairfold.report.analysis.results import DatasetResults, Result, StudyResults
from fairfold.report.analysis.sentences import joined, pruning_note
from fairfold.report.render import Bold, Table

BOLD_NOTE = (
    "Bold: not distinguishable from the best (corrected paired t-tests with Holm's adjustment, 5%)."
)


def score_text(dataset: DatasetResults, result: Result | None, suffix: str = "") -> str:
    """Format a cell's score and `suffix` for a table, in bold if it is tied with the best."""
    text = "" if result is None else f"{result}{suffix}"
    return Bold(text) if result in dataset.tied_with_best else text


def results(study_results: StudyResults) -> Table:
    """Tabulate the test score of each model on each data set.

    The models go across, unless there are more than six and more of them than data sets.
    """
    models = list(dict.fromkeys(result.label for result in study_results.results))
    metrics = list(dict.fromkeys(result.metric_name for result in study_results.results))
    table = [["Data set", *models]]
    for dataset in study_results.datasets:
        row = [dataset.title]
        if len(metrics) > 1:
            row[0] += f", {dataset.results[0].metric_name}"
        for model in models:
            result = next((r for r in dataset.results if r.label == model), None)
            row.append(score_text(dataset, result))
        table.append(row)
    if len(models) > max(len(study_results.datasets), 6):
        table = [list(column) for column in zip(*table, strict=True)]
        table[0][0] = "Model"
    note = f"Mean ± {study_results.spread}. {BOLD_NOTE}"
    if pruned := study_results.pruned_models:
        note += f" {pruning_note(pruned)}"
    return Table(f"Test {joined(metrics)}", table[0], table[1:], note)


def details(study_results: StudyResults) -> Table:
    """Tabulate each cell's interval, its unseen and validation scores, and its budget."""
    rows = [
        [dataset.title, result.label, score_text(dataset, result), *_details(result)]
        for dataset in study_results.datasets
        for result in dataset.results
    ]
    header = [
        "Data set",
        "Model",
        "Test",
        "95% interval",
        "Unseen",
        "Validation",
        "Grid",
        "Seconds",
        "CPU seconds",
    ]
    note = (
        "The interval is that of the mean, with Nadeau and Bengio's correction. Unseen: only the "
        "test graphs without a duplicate among the fold's others. Grid: the points tried on each "
        "fold. Seconds: of all trainings, by the wall clock and on the processor."
    )
    if any(r.status == "ok" and r.cpu_seconds is None for r in study_results.results):
        note += " Trainings that an earlier release stored have only the wall-clock time."
    if any(len(result.folds) == 1 for result in study_results.results):
        note += f" Test: the mean ± {study_results.spread}."
    return Table("Scores and budgets", header, rows, note, text_columns=2)


def _details(result: Result) -> list[str]:
    if result.status != "ok":
        return [""] * 6
    return [
        " to ".join(map(result.format, result.interval or ())),
        "" if result.unseen is None else result.format(result.unseen),
        result.format(result.validation),
        f"{result.points:,}, pruned" if result.is_pruned else f"{result.points:,}",
        *map(_seconds, (result.seconds, result.cpu_seconds)),
    ]


def _seconds(value: float | None) -> str:
    return "" if value is None else f"{value:,.{0 if value >= 10 else 1}f}"


def comparisons(study_results: StudyResults) -> Table:
    """Tabulate the difference and the test of each pair of models on each data set."""
    rows = [
        [
            dataset.title,
            test.one.model,
            test.other.model,
            test.one.format(test.difference.mean, "+"),
            f"± {test.one.format(test.difference.margin)}",
            f"{test.difference.p:.2g}",
            Bold(f"{test.p:.2g}") if test.is_significant else f"{test.p:.2g}",
        ]
        for dataset in study_results.datasets
        for test in dataset.comparisons
    ]
    header = ["Data set", "Model", "Against", "Difference", "95% interval", "p", "Adjusted p"]
    note = (
        "Paired t-tests on shared folds with Nadeau and Bengio's correction. Holm's adjustment is "
        "over all pairs on one data set. Bold: below 0.05."
    )
    return Table("Comparisons", header, rows, note, text_columns=3)
