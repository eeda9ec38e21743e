"""Processor time and peak memory of whole commands, the workflow among them."""

import json
import resource
import subprocess
import sys
from pathlib import Path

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


def python_seconds(command: list[str], folder: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def workflow_seconds(folder: str, config: dict[str, object], *arguments: str) -> float:
    Path(folder, "study.json").write_text(json.dumps(config))
    options = ["--snakefile", str(snakefile()), "--configfile", "study.json", "--cores", "8"]
    return python_seconds(["-c", _SNAKEMAKE, *arguments, *options], folder)


def peak_gigabytes() -> float:
    """Of the largest child process so far."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20


def logged_seconds(log: Path) -> float:
    """A job's log ends with "done in SECONDS s"."""
    return float(log.read_text().split()[-2])
