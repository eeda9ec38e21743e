"""What a job costs beyond its work, and how planning grows with the number of jobs."""

import json
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Comparison
from wearsift.pipeline.launch import snakefile

# Snakemake does not wait for its idle workers, so their time would be missed without this.
_SNAKEMAKE = """
import atexit, os, snakemake.cli
@atexit.register
def reap():
    os.closerange(3, 1024)
    try:
        while True: os.wait()
    except ChildProcessError: pass
snakemake.cli.main()
"""


def _processor_seconds(command: list[str], folder: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _study(folder: str, jobs: int, *arguments: str) -> float:
    """A sweep of the cheapest method, with about this many fit and score jobs."""
    keep = [round(1 - step / 1000, 3) for step in range(jobs // 100 - 1)]
    config = {"datasets": ["sim-table"], "methods": ["pca"], "trials": 0, "controls": []}
    Path(folder, "study.json").write_text(json.dumps(config | {"folds": 50, "keep": keep}))
    options = ["--snakefile", str(snakefile()), "--configfile", "study.json", "--cores", "8"]
    return _processor_seconds(["-c", _SNAKEMAKE, "all", *arguments, *options], folder)


def compare() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        warm = _study(folder, 1000, "--until", "score")
        logs = sorted(Path(folder).glob("results/demo/logs/*/*/*/fold0/keep1.log"))
        fresh = [
            _processor_seconds(["-m", "wearsift.pipeline.worker", str(log)], folder) for log in logs
        ]
        jobs = len(list(Path(folder).glob("results/demo/logs/*/*/*/*/*.log")))
        yield Comparison(
            f"A small job, in a study of {jobs:,}",
            "a fresh Python process",
            sum(fresh) / len(fresh),
            warm / jobs,
            50,
            "both include the job's work; wearsift's includes Snakemake and start-up",
        )
    with TemporaryDirectory() as folder:
        small, large = (_study(folder, jobs, "--dry-run") for jobs in (5_000, 50_000))
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        work, peer = "Dry run of 50,000 jobs", "12 dry runs of 5,000"
        yield Comparison(work, peer, 12 * small, large, 1, f"at most {peak:.2f} GB")
