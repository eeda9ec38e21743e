# The rules alone say which files a job reads and writes. A named input is handed to the rule's
# step, and its key enters the job's key. An input with no name only decides when the job runs.

import gc
import inspect
import re
import sys
from functools import cache, wraps
from pathlib import Path
from types import SimpleNamespace

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from wearsift.errors import InputError
from wearsift.pipeline.config import Study
from wearsift.pipeline.idle import idle_keys
from wearsift.pipeline.jobs import NOW, Jobs
from wearsift.pipeline.plan import Plan

# A large job graph is millions of objects that all stay alive: collecting often only rereads them.
gc.set_threshold(200_000)

# Adds a module's `prefix`, as Snakemake does to the paths in a rule.
prefixed = workflow.modifier.path_modifier.replace_prefix


class RuleFiles:
    """Reads the rules' files off them, for the keys and for the jobs inside a cluster's `unit`."""

    def output(self, step, wildcards):
        return self._patterns(step).output.format_map(wildcards)

    def log(self, step, wildcards):
        return self._patterns(step).log.format_map(wildcards)

    def inputs(self, step, wildcards):
        return {name: self._fill(item, wildcards) for name, item in self._patterns(step).inputs}

    def producer(self, path):
        for step in ("score", "fit", "tune", "prepare", "aggregate", "plot"):
            if match := self._patterns(step).regex.match(path):
                return step, match.groupdict()
        raise InputError(f"no rule of the study makes {path}")

    def _fill(self, item, wildcards):
        if isinstance(item, str):
            return item.format_map(wildcards)
        if isinstance(item, list):
            return [str(path) for path in item]
        found = inspect.unwrap(item)(SimpleNamespace(**wildcards))
        if isinstance(found, list):
            return [prefixed(path) for path in found]
        return prefixed(str(found)).format_map(wildcards)

    @cache
    def _patterns(self, step):
        proxy = getattr(rules, step)
        return SimpleNamespace(
            inputs=list(proxy.rule.input.items()),
            output=str(proxy.output[0]),
            regex=proxy.rule.output[0].regex(),
            log=str(proxy.log[0]),
        )


given = set(workflow.config_settings.overwrite_config)
if workflow.modifier.skip_configfile:  # as a module with a `config`, which Snakemake takes as whole
    given = set(config)
    defaults = load_configfile(workflow.source_path("../../config.yaml"))
    update_config(defaults, config)
    config = defaults

# config.yaml is both the demo and every study's defaults. Its forward runs are for the demo alone.
is_demo = not (workflow.config_settings.configfiles or workflow.modifier.skip_configfile)
if "forward" not in given and (not is_demo or given & {"datasets", "methods"}):
    config["forward"] = []

try:
    study = Study.checked(config)
    plan, RESULTS = Plan(study), Path(study.results)
    jobs = Jobs(plan, prefixed(str(RESULTS)), RuleFiles())
    if workflow.is_main_process:
        jobs.load()
        for note in idle_keys(study, given):
            logger.warning(f"wearsift: note: {note}")
except InputError as error:
    sys.exit(f"wearsift: {error}")

# Snakemake cannot see an edit to a module, and forgets settings when .snakemake/ is lost. So each
# result holds its own key, and each job has one more input: a file touched just now, which is
# `ancient`, and so ignored, unless the key in the result is not the one wanted.
RERUN, NO_RERUN = local(NOW), ancient(local(NOW))


def from_job(step, read):
    """An input or params function that reads something off the step's job."""

    def function(wildcards):
        return read(jobs.get(step, dict(wildcards)))

    # Snakemake asks for the signature twice a call, which would be a twentieth of a dry run.
    function.__signature__ = inspect.signature(function)
    return function


def rerun_if_stale(step):
    return from_job(step, lambda job: RERUN if job.is_stale() else NO_RERUN)


def key(step):
    return from_job(step, lambda job: job.key)


def raw_data(wildcards):
    """A table's files, or the download of an absent folder. The key holds the data's checksum."""
    paths = plan.prepare(dataset=wildcards.dataset).paths
    if paths and not Path(paths[0]).exists():
        return RESULTS / "downloads" / f"{study.sources[wildcards.dataset].folder}.json"
    # `--cache` cannot hash a folder, and Snakemake would take {name} and <name> for variables.
    files = paths if wildcards.dataset in study.tables else []
    return [ancient(local(Path(path))) for path in files if not re.search("[{<]", path)]


def is_tuned(wildcards):
    return plan.is_tuned(wildcards.dataset) and wildcards.setting != "untuned"


def gather(pattern, wildcards_of):
    """These files of every unit. On a cluster, `unfinished_units` stands in for them."""

    def files(_):
        text = str(pattern)
        return [text.format_map(each) for unit in plan.units() for each in wildcards_of(unit)]

    @wraps(files)
    def unless_on_cluster(wildcards):
        return [] if workflow.non_local_exec else files(wildcards)

    return unless_on_cluster


def unfinished_units(pattern):
    def files(_):
        units = plan.units() if workflow.non_local_exec else []
        return [str(pattern).format_map(unit) for unit in units if jobs.left_of(unit)]

    return files


def for_snakemakes_report(folder, pattern, kind):
    """A folder's files, for `--report`. No rule makes the folder, so it counts once it is there."""
    marked = report(
        ancient(folder), patterns=[pattern], category=f"{kind.title()}s", labels={kind: "{name}"}
    )
    return lambda _: marked if Path(prefixed(str(folder))).is_dir() else []


def without_traceback(function, *arguments):
    """A failure that wearsift can name needs none."""
    try:
        function(*arguments)
    except InputError as error:
        raise WorkflowError(str(error)) from None


def run_step(step, wildcards):
    without_traceback(jobs.run, step, dict(wildcards))


def start():
    without_traceback(jobs.start)
    if not workflow.non_local_exec:
        # The limit on submissions starts a timer at each scheduling round, and each timer starts
        # a round. They pile up until they cost more than the jobs, and no option turns them off.
        workflow.scheduler.job_rate_limiter = None
