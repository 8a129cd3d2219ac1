"""The tables for a paper, by the name of their files in `exhibits/`.

The figures are listed apart, so that a job that writes a table does not import matplotlib.
"""

from collections.abc import Callable

from fairfold.report.analysis import audit_tables, chosen, reference, tables
from fairfold.report.analysis.results import StudyResults
from fairfold.report.papers.errica import paper_tables
from fairfold.report.render import Table

TABLES: dict[str, Callable[[StudyResults], Table]] = {
    "results": tables.results,
    "details": tables.details,
    "chosen": chosen.table,
    "endpoints": tables.endpoints,
    "comparisons": tables.comparisons,
    "reference": reference.table,
    "audit": audit_tables.audit,
    "chemical": paper_tables.chemical,
    "social": paper_tables.social,
    "depth": paper_tables.depth,
    "checklist": paper_tables.checklist,
}
"""The function that makes each table. `audit` needs only the audits, and `checklist` nothing."""
