"""The stages that write the summary, and tables and text for a paper."""

from pathlib import Path

from fairfold.report import result_rows
from fairfold.report.analysis import caveats, chosen, reference
from fairfold.report.analysis import paragraph as methods
from fairfold.report.analysis.results import StudyResults
from fairfold.report.analysis.sentences import headline, joined, pruning_note
from fairfold.report.render import Best, Bold
from fairfold.report.summary import summarise
from fairfold.report.table_catalogue import TABLES
from fairfold.store.files import read_json, write_text
from fairfold.workflow.specs import ExhibitSpec, StudySpec, SummarySpec


def summary(spec: SummarySpec, scores: list[Path], audits: list[Path], out: Path) -> None:
    """Write the table and the headlines that are printed at the end of a run."""
    cells, about = [read_json(path) for path in scores], map(read_json, audits)
    study_results = StudyResults.of(cells)
    datasets = study_results.datasets
    findings = (
        (d.title, [*headline(d), *caveats.of_dataset(d), *reference.against_the_best(d)])
        for d in datasets
    )
    headlines = [f"{title}: {' '.join(sentences)}" for title, sentences in findings if sentences]
    if redrawn := methods.with_redrawn_validation(study_results.results):
        headlines.append(
            f"On {joined(redrawn)}, the final runs do not use the given validation part, "
            "but each draws a new one. `final_validation: reuse` keeps it."
        )
    headlines += caveats.of_study(study_results)
    if pruned := study_results.pruned_models:
        headlines.append(pruning_note(pruned))
    headlines += chosen.lines(study_results)
    marks = {
        (r.dataset, r.features, r.model): Best if r in d.best else Bold
        for d in datasets
        for r in d.tied_with_best
    }
    rows = [*result_rows.scores(cells, exact=True)], [*result_rows.datasets(about)]
    write_text(out, summarise(spec.title, *rows, headlines, marks))


def exhibit(
    spec: ExhibitSpec, scores: list[Path], audits: list[Path], out: Path, others: list[Path]
) -> None:
    """Write one table as CSV to `out`, and as Markdown and LaTeX to `others`."""
    study_results = StudyResults.of(map(read_json, scores), map(read_json, audits))
    table = TABLES[spec.exhibit](study_results)
    write_text(out, table.csv())
    for path in others:
        write_text(path, table.markdown() if path.suffix == ".md" else table.latex())


def paragraph(spec: StudySpec, scores: list[Path], audits: list[Path], out: Path) -> None:
    """Write the methods paragraph for a paper."""
    study_results = StudyResults.of(map(read_json, scores), map(read_json, audits))
    write_text(out, methods.paragraph(study_results, spec.study["protocol"]) + "\n")
