"""The report: one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Mapping
from importlib.resources import files

import jinja2
from matplotlib.figure import Figure

from fairfold.bundle import Json
from fairfold.protocol import paper
from fairfold.report.figures import DPI
from fairfold.report.table import Bold
from fairfold.report.verdict import (
    methods,
    plotting,
    reference,
    reproduction,
    sentences,
    tabulating,
)
from fairfold.report.verdict.evidence import UNFINISHED, Evidence
from fairfold.store.entries import Store

_FIGURES = {
    "folds": "The score of each fold",
    "ranks": "Mean ranks across the data sets",
    "cost": "Score against cost",
    "curves": "Learning curves",
    "claims": "Test, validation and originally published accuracy",
}


def page(study: Json, evidence: Evidence, store: Store, pictures: Mapping[str, bytes]) -> str:
    """`study` has its `name`, `protocol` and `smoke`. `pictures` are PNG files, by caption."""
    audits = [contest.audit for contest in evidence.contests if contest.audit]
    drawn = {text: getattr(plotting, name)(evidence, store) for name, text in _FIGURES.items()}
    papers = [
        make(evidence) for make in (reproduction.chemical, reproduction.social, reproduction.depth)
    ]
    if reproduction.contests_on(evidence, [*paper.CHEMICAL, *paper.SOCIAL]):
        papers.append(reproduction.checklist(evidence))
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.tests["bold"] = lambda cell: isinstance(cell, Bold)
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        study=study,
        cells=len(evidence.results),
        unfinished=sum(result.status == UNFINISHED for result in evidence.results),
        results=tabulating.results(evidence),
        findings={
            c.title: [*sentences.findings(c), *reference.against_the_best(c)]
            for c in evidence.contests
        },
        across=list(sentences.across(evidence)),
        figures={text: _inline(_png(figure)) for text, figure in drawn.items() if figure},
        pictures={text: _inline(content) for text, content in pictures.items()},
        details=tabulating.details(evidence),
        comparisons=tabulating.comparisons(evidence),
        reference=reference.table(evidence),
        papers=papers,
        audit=tabulating.audit(audits),
        audits=audits,
        methods=methods.paragraph(evidence, study["protocol"]),
        checklist=methods.checklist(evidence, study["protocol"], study["smoke"]),
        provenance=methods.provenance(evidence, store),
    )


def _png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=DPI)
    return content.getvalue()


def _inline(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
