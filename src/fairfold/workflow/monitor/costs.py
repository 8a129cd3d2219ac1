"""What the large shipped studies cost with each budget, as `config/costs.yaml` records it.

A run prints this before it plans, so nothing is read or timed here.
"""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from fairfold import shipped
from fairfold.report.summary import aligned
from fairfold.study.budgets import Budget
from fairfold.study.yaml_loader import Document, Section

_Range = Annotated[list[float], Field(min_length=2, max_length=2)]


class StudyCost(Section):
    """The least and the most CPU hours of a whole study, from an empty store."""

    full: _Range
    light: _Range
    basis: str
    """What the figures rest on."""


class Costs(Section):
    studies: dict[str, StudyCost]


def recorded_costs() -> dict[str, StudyCost]:
    """Return the cost of each shipped study that has one on record."""
    return Document.load(shipped.CONFIG / "costs.yaml").parse(Costs).studies


def cost_table(studies: Sequence[str], budget: Budget) -> str:
    """Return the costs of these studies as a table for the terminal, or "" if none has a record."""
    recorded = recorded_costs()
    costs = {name: recorded[name] for name in studies if name in recorded}
    if not costs:
        return ""
    rows = [["CPU hours", "budget=full", "budget=light", "based on"]]
    rows += [[name, _hours([c.full]), _hours([c.light]), c.basis] for name, c in costs.items()]
    if len(costs) > 1:
        full, light = zip(*((cost.full, cost.light) for cost in costs.values()), strict=True)
        rows.append(["together", _hours(full), _hours(light), ""])
    return (
        f"{aligned(rows)}\n"
        "These figures are for whole studies from an empty store, and were recorded on another "
        "machine.\n`fairfold estimate STUDY --budget NAME` measures yours. budget=smoke only "
        f"checks that everything runs.\nThis run has budget={budget}.\n"
    )


def _hours(ranges: Sequence[_Range]) -> str:
    """Return the sum of some ranges, with two significant digits."""
    ends = (float(f"{sum(end):.2g}") for end in zip(*ranges, strict=True))
    return " to ".join(dict.fromkeys(f"{end:,g}" for end in ends))
