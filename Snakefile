# fairfold: nested cross-validation for learners on graphs and relational data.
#
# snakemake --cores 2 --config study=quick           one study
# snakemake trials --cores 2 --config study=quick    one of its tables, by a target below
# snakemake --cores 2                                every study in config/config.yaml

from snakemake.utils import min_version

min_version("9.27")


configfile: workflow.source_path("config/config.yaml")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/training.smk"
include: "rules/subgraphs.smk"
include: "rules/stacking.smk"
include: "rules/logic.smk"
include: "rules/results.smk"


FIGURES = [
    plan.curves(f"{STUDY}/figures/{{quantity}}.png"),
    plan.in_branch("subgraphs", f"{CELL}/subgraphs.png"),
    plan.in_branch("stacking", f"{EXHIBITS}/accuracy.md"),
    plan.in_branch("sampler", f"{EXHIBITS}/speed-up.md"),
    plan.in_branch("sampler", f"{EXHIBITS}/convergence.png"),
    plan.in_branch("logic", f"{EXHIBITS}/optimisers.md"),
    plan.in_branch("logic", f"{EXHIBITS}/learning.png"),
]


rule all:
    """Every table and figure, the predictions, splits and learnt models, and the summary that is printed at the end."""
    default_target: True
    input:
        plan.every(f"{STUDY}/summary.txt"),
        [plan.every(f"{STUDY}/tables/{table}.csv") for table in TABLE_PARTS],
        plan.every(f"{CELL}/predictions.csv"),
        plan.every(f"{VARIANT}/splits.json"),
        plan.in_branch("logic", f"{CELL}/learnt"),
        FIGURES,


rule scores:
    """Test scores: the mean and deviation of each cell."""
    input:
        plan.every(f"{STUDY}/tables/scores.csv"),


rule folds:
    """Each fold's test score and chosen hyper-parameters."""
    input:
        plan.every(f"{STUDY}/tables/folds.csv"),


rule trials:
    """The validation score of every grid point. It needs no final run and no test label."""
    input:
        plan.every(f"{STUDY}/tables/trials.csv"),


rule datasets:
    """Sizes, repairs and train/test overlap. It fetches all the data, and trains nothing."""
    input:
        plan.every(f"{STUDY}/tables/datasets.csv"),
        OTHERS,


rule figures:
    """The study's curves, the subgraphs that its models chose, and the exhibits of its branches."""
    input:
        FIGURES,
