"""What a job costs beyond its work, and how planning grows with the number of jobs."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Comparison
from benchmarks.processes import peak_gigabytes, python_seconds, workflow_seconds


def _study(folder: str, jobs: int, *arguments: str) -> float:
    """A sweep of the cheapest method, with about this many fit and score jobs."""
    keep = [round(1 - step / 1000, 3) for step in range(jobs // 100 - 1)]
    config = {"datasets": ["sim-table"], "methods": ["pca"], "trials": 0, "controls": []}
    return workflow_seconds(folder, config | {"folds": 50, "keep": keep}, "all", *arguments)


def compare() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        warm = _study(folder, 1000, "--until", "score")
        logs = sorted(Path(folder).glob("results/demo/logs/*/*/*/fold0/keep1.log"))
        fresh = [
            python_seconds(["-m", "wearsift.pipeline.worker", str(log)], folder) for log in logs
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
        peak = peak_gigabytes()
        work, peer = "Dry run of 50,000 jobs", "12 dry runs of 5,000"
        yield Comparison(work, peer, 12 * small, large, 1, f"at most {peak:.2f} GB")
