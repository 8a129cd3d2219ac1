"""The figure for each of a study's `curves`: scores against a parameter, or against `labelled`."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fairfold.bundle import Json
from fairfold.report.figures import panels, style
from fairfold.report.spread import spread_text


def plot_curves(quantity: str, rows: Sequence[Json]) -> Figure:
    """Plot the mean test score against `quantity`.

    `rows` are rows of the scores table, each with the `panel`, `line` and `x` that
    `study.curves.positions` gives its cell. A panel in which no cell has an `x` is left out.
    """
    several_features = len({row["features"] for row in rows}) > 1
    by_panel: dict[str, list[Json]] = {}
    for row in rows:
        title = f"{row['panel']}, {row['features']}" if several_features else row["panel"]
        by_panel.setdefault(title, []).append(row)
    shown = {title: part for title, part in by_panel.items() if _xs(part)}
    lines = list(dict.fromkeys(row["line"] for part in shown.values() for row in part))
    figure, axes = panels(len(shown), 2 if len(shown) == 4 else 3, (3.6, 2.8))
    for panel, (title, part) in zip(axes, shown.items(), strict=True):
        xs = _xs(part)
        for index, line in enumerate(lines):
            _draw_line(panel, [row for row in part if row["line"] == line], index)
        if xs[0] > 0 and xs[-1] >= 8 * xs[0]:
            panel.set_xscale("log")
        panel.set_xticks(xs, [f"{x:,g}" for x in xs])
        panel.minorticks_off()
        direction = " (lower is better)" if part[0].get("better") == "lower" else ""
        score = f"test {part[0]['metric']}{direction}"
        panel.set(title=title, xlabel=quantity.replace("_", " "), ylabel=score)
    handles = [
        Line2D([], [], **style(index))
        if any(row["line"] == line and row["x"] is not None for row in rows)
        else Line2D([], [], linestyle="--", **style(index))
        for index, line in enumerate(lines)
    ]
    figure.legend(handles, lines, loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"Mean ± {spread_text(row['folds'] for row in rows)}", wrap=True)
    return figure


def _draw_line(panel: Axes, rows: Sequence[Json], index: int) -> None:
    """Draw one series. A cell without a score leaves a gap, and one without an `x` a level line."""
    for row in rows:
        if row["x"] is None and row["mean"] is not None:
            panel.axhline(row["mean"], linestyle="--", linewidth=1, clip_on=False, **style(index))
    points = sorted((row for row in rows if row["x"] is not None), key=lambda row: row["x"])
    x, mean, std = (
        [float("nan") if row[key] is None else row[key] for row in points]
        for key in ("x", "mean", "std")
    )
    panel.errorbar(x, mean, std, capsize=2, linewidth=1.2, elinewidth=0.5, **style(index))


def _xs(rows: Sequence[Json]) -> list[float]:
    return sorted({row["x"] for row in rows} - {None})
