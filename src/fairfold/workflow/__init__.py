"""The bridge to Snakemake: what the rules ask of a study, and the jobs that they start."""

from pathlib import Path

SCRATCH = Path(".snakemake/fairfold")
