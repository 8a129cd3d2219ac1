"""Selection on one whole fold: the workflow from an empty store, against the stock loop."""

import os
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from cases import Case, cell_for

DATASET, EPOCHS = "IMDB-BINARY", 50
STUDY = f"""
datasets: {{{DATASET}: {{features: degree, splits: published}}}}
models: {{gin: {{epochs: {EPOCHS}}}}}
"""


def ours():
    """Wall seconds on one core, with start-up, reading and colour refinement."""
    target = f"results/fold/cells/{DATASET}/degree/gin/selection/0.json"
    command = [Path(sysconfig.get_path("scripts"), "fairfold"), "run", "fold.yaml", target]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "fold.yaml").write_text(STUDY)
        environment = os.environ | {"FAIRFOLD_STORE": str(Path(folder, "store"))}
        started = time.perf_counter()
        subprocess.run([*command, "--cores", "1"], cwd=folder, env=environment, check=True)
        return time.perf_counter() - started


def stock():
    """Wall seconds of the epochs alone: every grid point trains for itself, as in the study."""
    cell, seconds = cell_for(DATASET, "gin"), 0.0
    for point in cell.grid.points():
        epoch = Case(cell, point, graphs=10**9).stock()
        started = time.perf_counter()
        for number in range(EPOCHS):
            epoch(number)
        seconds += time.perf_counter() - started
    return seconds
