# The plan, the folders of a study's results, and the handlers for a run's start and end.

from snakemake.logging import logger

from fairfold.core.branches import HELD_OUT_STEP, MINING_STEP, UNIVERSUM_STEP, Branch
from fairfold.errors import FairfoldError
from fairfold.workflow import snakemake_internals
from fairfold.workflow.cluster.resources import Cluster, Work
from fairfold.workflow.plan import Plan
from fairfold.workflow.monitor.supervisor import Supervisor

snakemake_internals.plan_faster()
snakemake_internals.expose_jobs()

try:
    plan = Plan(config)
    cluster = config.get("cluster") and Cluster(
        plan, config["cluster"], snakemake_internals.group_cores(workflow)
    )
    supervisor = Supervisor(plan, workflow)
    if workflow.is_main_process:
        supervisor.prepare()
        logger.addFilter(supervisor.console)
except (FairfoldError, OSError) as error:
    raise SystemExit(f"Error: {error}")

ON_GPU = any(study.device == "cuda" for study in plan.studies)
ENVIRONMENT = "../envs/conda-cuda.yaml" if ON_GPU else "../envs/conda.yaml"

STUDY = f"{plan.results}/{{study}}"
DATASET = f"{STUDY}/data/{{dataset}}"
VARIANT = f"{DATASET}/{{features}}"
CELL = f"{STUDY}/cells/{{dataset}}/{{features}}/{{model}}"
EXHIBITS = f"{STUDY}/exhibits"
LOGS = f"{STUDY}/logs"

OTHERS = plan.every(f"{CELL}/others.json", where=lambda cell: cell.others)
SHARD = f"{CELL}/shards/{{fold}}/{{shard}}.json"
SHARDS = cluster.shards(SHARD) if cluster else []


def has_endpoints(cell):
    return cell.variant.data.target_kind != "classification"


def may_have_epochs(cell):
    return cell.may_be_network


def is_regression(cell):
    return cell.variant.data.target_kind == "regression"


wildcard_constraints:
    study=plan.constraint("study"),
    dataset=plan.constraint("dataset"),
    features=plan.constraint("features"),
    model=plan.constraint("model"),
    fold=r"\d+",


onstart:
    supervisor.start()


onsuccess:
    supervisor.succeed()


onerror:
    supervisor.fail()
