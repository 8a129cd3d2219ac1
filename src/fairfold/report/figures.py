"""What all figures share: a grid of panels, plain text, and files that repeat byte for byte."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairfold.store.files import write_bytes

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # A name may hold dollar signs.
    }
)


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels in rows of up to `columns`. `size` is that of one, in inches."""
    columns = max(min(count, columns), 1)
    rows = max(math.ceil(count / columns), 1)
    figure = Figure((max(columns * size[0], 6), rows * size[1] + 0.7), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def save(figure: Figure, paths: Sequence[Path]) -> None:
    """In the format of each path's suffix."""
    for path in paths:
        content, undated = io.BytesIO(), {"CreationDate": None} if path.suffix == ".pdf" else None
        figure.savefig(content, format=path.suffix[1:], dpi=130, metadata=undated)
        write_bytes(path, content.getvalue())
