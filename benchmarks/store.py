"""A look-up in a small store and in a large one, and `fairfold status` on the large one.

The large one gets all 50,640 trainings of `fair-comparison`, with made-up predictions, by the real
stages. Run it in an empty folder.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np

from fairfold.bundle import Bundle
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store
from fairfold.study.load import load_study
from fairfold.training.trainer import Trainer

LARGE, SMALL = Store(Path("large")), Store(Path("small"))
RNG = np.random.default_rng(0)


def made_up(_trainer, request, _grid, missing, _later):
    fold, test = request.fold, request.test
    parts = {"validation": fold.validation.units} | ({} if test is None else {"test": test})
    for point in missing:
        arrays = {name: RNG.random((len(u), len(fold.classes))) for name, u in parts.items()}
        meta = {"diverged": False, "seconds": 1, "report": {}}
        yield point, Bundle(arrays | {"report.curve": np.zeros((600, 2))}, meta)


def fill(store, study, cells):
    for cell in cells:
        for experiment in LoadedVariant.of(store, study, cell.variant).experiments(cell):
            experiment.retrain(
                experiment.select(cell.search), 3, study.fresh_validation(cell.variant)
            )


def look_up(store, addresses):
    started = time.perf_counter()
    assert all(map(store.verified, addresses))
    return time.perf_counter() - started


def main():
    Trainer._fit, study = made_up, load_study("fair-comparison")
    if not LARGE.root.exists():
        fill(SMALL, study, study.cells[9:10])
        fill(LARGE, study, study.cells)
    shared = sorted(set(SMALL.addresses("trainings")) & set(LARGE.addresses("trainings")))
    ratio = median(look_up(LARGE, shared) / look_up(SMALL, shared) for _ in range(15))
    sizes = [len(store.addresses()) for store in (LARGE, SMALL)]
    print(f"A look-up among {sizes[0]:,} entries takes {ratio:.2f} times that among {sizes[1]:,}.")

    command = ["env", f"FAIRFOLD_STORE={LARGE.root}", sys.executable, "-m", "fairfold", "status"]
    started = time.perf_counter()
    rows = json.loads(subprocess.check_output([*command, "fair-comparison", "--json"]))
    done = sum(row["trainings_done"] for row in rows)
    print(f"status finds {done:,} trainings in {time.perf_counter() - started:.1f} s.")


if __name__ == "__main__":
    main()
