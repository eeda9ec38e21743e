# Prepare, tune, fit, score, aggregate, plot, report. config.yaml documents the keys.

import gc
import sys

from snakemake.utils import min_version

from wearsift.errors import InputError
from wearsift.pipeline.rules import Rules

min_version("9.20")

# A large job graph is millions of objects that all stay alive: collecting often only rereads them.
gc.set_threshold(200_000)


configfile: workflow.basedir + "/config.yaml"


try:
    study = Rules(config, ancient, on_cluster=lambda: workflow.non_local_exec)
    if workflow.is_main_process:
        study.load()
except InputError as error:
    sys.exit(f"wearsift: {error}")

RESULTS = study.results
RUN = "{dataset}/{method}/{part}/{setting}"


wildcard_constraints:
    **study.wildcards(),


def run_step(step, *arguments):
    """A failure that wearsift can name needs no traceback."""
    try:
        step(*arguments)
    except InputError as error:
        raise WorkflowError(str(error)) from None


onstart:
    run_step(study.start)
    if not workflow.non_local_exec:
        # The limit on submissions starts a timer at each scheduling round, and each timer starts
        # a round. They pile up until they cost more than the jobs, and no option turns them off.
        workflow.scheduler.job_rate_limiter = None


rule all:
    input:
        RESULTS + "/report.html",
    localrule: True


include: "workflow/rules/resources.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/methods.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/cluster.smk"
