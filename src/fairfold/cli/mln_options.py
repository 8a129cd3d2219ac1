"""The flags that `fairfold mln learn` and `fairfold mln infer` share."""

from typing import Annotated, Any

import typer


def option(flag: str, text: str, panel: str, metavar: str | None = None, **limits: Any) -> Any:
    return typer.Option(flag, help=text, rich_help_panel=panel, metavar=metavar, **limits)


FILES, WORLD, INFERENCE = "Files", "What is unknown", "Inference"

Models = Annotated[str, option("-i", "The model's .mln files.", FILES, "FILES")]
OpenWorld = Annotated[
    str | None, option("-ow", "Their unstated atoms are unknown.", WORLD, "PREDICATES")
]
ClosedWorld = Annotated[
    str | None, option("-cw", "Their unstated atoms are false.", WORLD, "PREDICATES")
]
QueryEvidence = Annotated[
    bool,
    option("-queryEvidence", "Predict only the stated query atoms. The rest are false.", WORLD),
]
McSat = Annotated[bool, option("-ms", "Sample with MC-SAT (the default).", INFERENCE)]
Gibbs = Annotated[bool, option("-p", "Sample with Gibbs.", INFERENCE)]
Exact = Annotated[bool, option("--exact", "Enumerate the states of a tiny model.", INFERENCE)]
MinSteps = Annotated[int, option("-minSteps", "Draw at least so many samples.", INFERENCE, "N")]
Seed = Annotated[int, option("-seed", "It decides the samples.", INFERENCE, "N", min=0)]
MaxGroundings = Annotated[
    int | None,
    option(
        "--max-groundings", "Another limit on the ground network's size.", INFERENCE, "N", min=1
    ),
]
