# Stacked learners: predictions out of fold, the ceiling's final runs, and the three exhibits.

HELD_OUT = f"{CELL}/held-out/{{fold}}.json"
RACE = f"{VARIANT}/race.json"


rule hold_out:
    """The local model's predictions for a fold's training items, each by a model of the others."""
    input:
        dataset=f"{VARIANT}/dataset.json",
        fold=f"{VARIANT}/folds/{{fold}}.json",
        prepared=f"{CELL}/prepared.json",
    output:
        HELD_OUT,
    log:
        f"{LOGS}/{{dataset}}/{{features}}/{{model}}/hold-out-{{fold}}.log",
    priority: plan.priority
    conda:
        ENVIRONMENT
    params:
        spec=plan.spec("step", name="held out 0"),
    shell:
        "fairfold-job {params.spec:q} --dataset {input.dataset:q} --others "
        "--fold {input.fold:q} --out {output:q} &> {log:q}"


# Model selection as for any learner, once the predictions to stack on are in the store.
use rule select as stack with:
    input:
        dataset=f"{VARIANT}/dataset.json",
        others=OTHERS,
        fold=f"{VARIANT}/folds/{{fold}}.json",
        held_out=plan.in_branch("levels", HELD_OUT),
        shards=SHARDS,
    wildcard_constraints:
        model=plan.constraint("model", branch="levels"),


rule oracle:
    """The final runs of the ceiling: the only training job that is given test labels."""
    input:
        reading=f"{DATASET}/reading.json",
        dataset=f"{VARIANT}/dataset.json",
        fold=f"{VARIANT}/folds/{{fold}}.json",
        selection=f"{CELL}/selection/{{fold}}.json",
    output:
        f"{CELL}/final/{{fold}}.json",
    log:
        f"{LOGS}/{{dataset}}/{{features}}/{{model}}/oracle-{{fold}}.log",
    wildcard_constraints:
        model=plan.constraint("model", branch="oracle"),
    priority: plan.priority
    conda:
        ENVIRONMENT
    params:
        spec=plan.spec("oracle"),
    shell:
        "fairfold-job {params.spec:q} --reading {input.reading:q} --dataset {input.dataset:q} "
        "--fold {input.fold:q} --selection {input.selection:q} --out {output:q} &> {log:q}"


ruleorder: stack > select
ruleorder: oracle > retrain


rule race:
    """Stacks and samplers infer side by side at their chosen settings. It sees no test label."""
    input:
        dataset=f"{VARIANT}/dataset.json",
        folds=plan.every(f"{VARIANT}/folds/{{fold}}.json"),
        selections=plan.in_branch("race", f"{CELL}/selection/{{fold}}.json"),
    output:
        RACE,
    log:
        f"{LOGS}/{{dataset}}/{{features}}/race.log",
    conda:
        ENVIRONMENT
    params:
        spec=plan.spec("race"),
    shell:
        "fairfold-job {params.spec:q} --dataset {input.dataset:q} --folds {input.folds:q} "
        "--selections {input.selections:q} --out {output:q} &> {log:q}"


rule score_race:
    """The accuracy of each stack, and of each sampler by its start and its number of sweeps."""
    input:
        reading=f"{DATASET}/reading.json",
        race=RACE,
    output:
        f"{VARIANT}/race-scores.json",
    log:
        f"{LOGS}/{{dataset}}/{{features}}/score-race.log",
    conda:
        ENVIRONMENT
    params:
        spec=plan.spec("score_race"),
    shell:
        "fairfold-job {params.spec:q} --reading {input.reading:q} --race {input.race:q} "
        "--out {output:q} &> {log:q}"


rule accuracy:
    """The scores beside the published ones."""
    input:
        parts=plan.in_branch("stacking", f"{CELL}/scores.json"),
    output:
        out=f"{EXHIBITS}/accuracy.csv",
        page=f"{EXHIBITS}/accuracy.md",
    log:
        f"{LOGS}/accuracy.log",
    conda:
        ENVIRONMENT
    params:
        spec=plan.spec("accuracy"),
    shell:
        "fairfold-job {params.spec:q} --parts {input.parts:q} --out {output.out:q} "
        "--page {output.page:q} &> {log:q}"


# How many times faster a stack infers than 50 and 100 sweeps of Gibbs sampling.
use rule accuracy as speed_up with:
    input:
        parts=plan.in_branch("sampler", f"{VARIANT}/race-scores.json"),
    output:
        out=f"{EXHIBITS}/speed-up.csv",
        page=f"{EXHIBITS}/speed-up.md",
    log:
        f"{LOGS}/speed-up.log",
    params:
        spec=plan.spec("speed_up"),


rule convergence:
    """Accuracy against Gibbs sweeps, from a random start and from the local predictions."""
    input:
        parts=plan.in_branch("sampler", f"{VARIANT}/race-scores.json"),
    output:
        out=f"{EXHIBITS}/convergence.csv",
        figures=multiext(f"{EXHIBITS}/convergence", ".png", ".pdf"),
    log:
        f"{LOGS}/convergence.log",
    conda:
        ENVIRONMENT
    params:
        spec=plan.spec("convergence"),
    shell:
        "fairfold-job {params.spec:q} --parts {input.parts:q} --out {output.out:q} "
        "--figures {output.figures:q} &> {log:q}"
