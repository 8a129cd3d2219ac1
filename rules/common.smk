# The plan, the folders of a study's results, and what is shown around a run.

from snakemake.logging import logger

from fairfold.errors import FairfoldError
from fairfold.workflow import host
from fairfold.workflow.console import Console, say
from fairfold.workflow.plan import Plan

try:
    plan = Plan(config)
except (FairfoldError, OSError) as error:
    raise SystemExit(f"Error: {error}")

console = Console(plan, workflow)
if workflow.is_main_process:
    say(plan.size())
    plan.renew_stamps()
    logger.addFilter(console)
host.expose_jobs()

ENVIRONMENT = "../envs/conda.yaml"

STUDY = f"{plan.results}/{{study}}"
DATASET = f"{STUDY}/data/{{dataset}}"
VARIANT = f"{DATASET}/{{features}}"
CELL = f"{STUDY}/cells/{{dataset}}/{{features}}/{{model}}"
EXHIBITS = f"{STUDY}/exhibits"
LOGS = f"{STUDY}/logs"

OTHERS = plan.every(f"{CELL}/others.json", where=lambda cell: cell.others)


wildcard_constraints:
    study=plan.constraint("study"),
    dataset=plan.constraint("dataset"),
    features=plan.constraint("features"),
    model=plan.constraint("model"),
    fold=r"\d+",


onstart:
    host.drop_rate_limit(workflow)
    plan.enrol()
    console.start()


onsuccess:
    console.succeed()


onerror:
    console.fail()
