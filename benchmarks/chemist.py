"""A chemist's path on Lipophilicity: the time that it takes, and how often its intervals hold.

python benchmarks/chemist.py Lipophilicity.csv [whole] [random] [scaffold] [random-folds]

The file is MoleculeNet's, and may be gzipped. Each case saves molecules as a spreadsheet in a new
folder, and times `init`, `run` and `export` on two cores, with no option and no edit. `whole` takes
all 4,200. `random` first holds out a fifth of them, and `scaffold` whole scaffolds that come to a
fifth, both with seed 0. The exported model then predicts those. `random-folds` is `random` with
one option: `init --set splits=generated`, so that the folds too are random.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from fairfold.cli.export import describe
from fairfold.export.model_file import Exported
from start_up import timed

CASES = ("whole", "random", "scaffold", "random-folds")
SHARE, SEED, CORES = 0.2, 0, 2
SIMILARITIES = [0, 0.4, 0.55, 0.7, 0.85, 1]


def held_out(molecules, case):
    """Return whether each molecule is held out: whole groups in random order, up to a fifth."""
    if case == "whole":
        return np.zeros(len(molecules), bool)
    names = molecules.smiles.map(MurckoScaffoldSmiles) if case == "scaffold" else molecules.index
    _, groups, sizes = np.unique(names, return_inverse=True, return_counts=True)
    order = np.random.default_rng(SEED).permutation(len(sizes))
    return np.isin(groups, order[sizes[order].cumsum() <= SHARE * len(molecules)])


def fairfold(folder, *arguments):
    wall, cpu = timed([sys.executable, "-P", "-m", "fairfold", *arguments], folder, CORES)
    print(f"{arguments[0]:8} {wall:6.1f} s {cpu:6.1f} CPU s", flush=True)
    return wall, cpu


def summary(rows):
    return pd.Series(
        {
            "molecules": len(rows),
            "rmse": np.sqrt(((rows.exp - rows.predicted_exp) ** 2).mean()),
            "covered %": 100 * rows.exp.between(rows.lower_exp, rows.upper_exp).mean(),
            "mean width": (rows.upper_exp - rows.lower_exp).mean(),
        }
    )


def measure(molecules, case, folder):
    held = held_out(molecules, case)
    print(f"\n{case}: {np.sum(~held):,} molecules, and {held.sum():,} held out")
    molecules[~held].to_excel(folder / "logd.xlsx", index=False)
    options = ["--set", "splits=generated"] if case == "random-folds" else []
    steps = [("init", "logd.xlsx", *options), ("run", "logd.yaml"), ("export", "logd.yaml")]
    wall, cpu = np.sum([fairfold(folder, *step) for step in steps], axis=0)
    print(f"{'together':8} {wall:6.1f} s {cpu:6.1f} CPU s")
    print((folder / "logd.yaml").read_text())
    print(pd.read_csv(folder / "results/logd/tables/scores.csv").to_string(index=False))
    print(describe(Exported.read(folder / "logd.fairfold")))
    if not held.any():
        return
    molecules[held].drop(columns="exp").to_csv(folder / "new.csv", index=False)
    fairfold(folder, "predict", "logd.fairfold", "new.csv", "-o", "predictions.csv")
    rows = pd.read_csv(folder / "predictions.csv").assign(exp=molecules.exp[held].to_numpy())
    bands = pd.cut(rows.similarity, SIMILARITIES, include_lowest=True)
    parts = {"all": rows} | {str(band): part for band, part in rows.groupby(bands, observed=True)}
    print(pd.DataFrame({name: summary(part) for name, part in parts.items()}).T.round(3))


def main(path, *cases):
    if set(cases) - set(CASES):
        sys.exit(f"The cases are {', '.join(CASES)}.")
    for case in cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            measure(pd.read_csv(path), case, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
