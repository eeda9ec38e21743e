"""Starts the packaged workflow in the current folder."""

import subprocess
import sys
from pathlib import Path


def snakefile() -> Path:
    """A wheel carries the workflow inside the package; a checkout has it at the top."""
    package = Path(__file__).parent.parent
    packaged = package / "packaged" / "Snakefile"
    return packaged if packaged.exists() else package.parent.parent / "Snakefile"


def run_workflow(arguments: list[str]) -> int:
    """Run Snakemake with these arguments, and return its exit status."""
    command = [sys.executable, "-m", "snakemake", *arguments, "--snakefile", str(snakefile())]
    with subprocess.Popen(command) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:  # Snakemake got it too, and needs a moment to clean up
            return process.wait()
