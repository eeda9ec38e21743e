"""What a job costs beyond its work, and how planning grows with the number of jobs."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import Comparison
from benchmarks.processes import logged_seconds, peak_gigabytes, python_seconds, workflow_seconds
from benchmarks.simulated import sensors


def _study(folder: str, jobs: int, *arguments: str) -> float:
    """A sweep of the cheapest method, with about this many fit and score jobs."""
    keep = [round(1 - step / 1000, 3) for step in range(jobs // 100 - 1)]
    config = {"datasets": ["sim-table"], "methods": ["pca"], "trials": 0, "controls": []}
    return workflow_seconds(folder, config | {"folds": 50, "keep": keep}, "all", *arguments)


def _whole_study(rows: int) -> dict[str, float]:
    """Seconds in all, and in each of the steps that run once, for a user's labelled CSV."""
    with TemporaryDirectory() as folder:
        frame = pd.DataFrame(sensors(rows, 24)).add_prefix("s")
        frame.assign(fault=frame.index < rows // 25).to_csv(Path(folder, "a.csv"), index=False)
        config = {"datasets": ["a"], "tables": {"a": {"path": "a.csv", "label": "fault"}}}
        config |= {"methods": ["ae", "iforest", "sift"], "trials": 0, "controls": []}
        seconds = {"all": workflow_seconds(folder, config, "all")}
        for step in ("tables", "figures", "report"):
            seconds[step] = logged_seconds(Path(folder, f"results/demo/logs/{step}.log"))
        return seconds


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
    usual, tenfold = _whole_study(10_000), _whole_study(100_000)
    steps = ", ".join(
        f"{step} {seconds:.1f} s" for step, seconds in tenfold.items() if step != "all"
    )
    work, peer = "A study of 3 methods on a CSV of 100,000 x 24", "12 on 10,000 rows"
    yield Comparison(work, peer, 12 * usual["all"], tenfold["all"], 1, f"of which {steps}")
    with TemporaryDirectory() as folder:
        small, large = (_study(folder, jobs, "--dry-run") for jobs in (5_000, 50_000))
        peak = peak_gigabytes()
        work, peer = "Dry run of 50,000 jobs", "12 dry runs of 5,000"
        yield Comparison(work, peer, 12 * small, large, 1, f"at most {peak:.2f} GB")
