"""Starts the packaged workflow in the current folder."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryFile

_PROGRESS = ("Select jobs to execute", "Execute ")  # two lines a job, which only `-q all` hides


def snakefile() -> Path:
    """A wheel carries the workflow inside the package; a checkout has it at the top."""
    package = Path(__file__).parent.parent
    packaged = package / "packaged" / "Snakefile"
    return packaged if packaged.exists() else package.parent.parent / "Snakefile"


def run_workflow(arguments: list[str], *, only_failures: bool = False) -> int:
    """Run Snakemake with these arguments, and return its exit status.

    With `only_failures`, what it says is held back, and shown only if it fails.
    """
    command = [sys.executable, "-m", "snakemake", *arguments, "--snakefile", str(snakefile())]
    with TemporaryFile("w+", errors="replace") as held:
        output = held if only_failures else None
        with subprocess.Popen(command, stdout=output, stderr=output) as process:
            try:
                status = process.wait()
            except KeyboardInterrupt:  # Snakemake got it too, and needs a moment to clean up
                status = process.wait()
        if status:
            held.seek(0)
            sys.stderr.writelines(line for line in held if not line.startswith(_PROGRESS))
    return status
