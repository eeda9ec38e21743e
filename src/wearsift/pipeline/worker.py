"""Runs jobs that arrive as JSON lines. With a job's log as its argument, it runs that job again."""

import faulthandler
import json
import os
import signal
import sys
import threading
import time
import traceback
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from wearsift.errors import InputError
from wearsift.pipeline.outside import look_in_working_directory
from wearsift.pipeline.seals import BLANK, seal


def run(job: dict[str, Any]) -> str:
    """Run one job, and return its error message if it has one."""
    start = time.perf_counter()
    try:
        step = import_module(f"wearsift.pipeline.steps.{job['step']}")
        if "output" in job:
            step.run(job | {"key": job["key"] + BLANK})
            seal(job["output"], job["key"])
        else:
            step.run(job)
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return str(error)
    except Exception as error:  # a failure of this job alone; the log has the place
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    print(f"done in {time.perf_counter() - start:.3f} s")
    return ""


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    faulthandler.enable()
    replies = os.fdopen(os.dup(1), "w")
    # On Windows, loading numpy can deadlock while another thread waits on standard input.
    lines = os.fdopen(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (sys.stdout, sys.stderr):  # the logs hold names in any script
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    requests: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        for line in lines:
            requests.put(line)
        os._exit(0)  # the workflow is gone, so nothing more may be written, even mid-job

    threading.Thread(target=listen, daemon=True).start()
    while True:
        job, log = json.loads(requests.get())
        try:
            _send_output_to(Path(log), json.dumps(job))
            error = run(job)
            sys.stdout.flush()
        except OSError as failure:
            error = str(failure)
        print(json.dumps(error), file=replies, flush=True)


def _send_output_to(log: Path, heading: str) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as file:
        print(heading, file=file, flush=True)
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


if __name__ == "__main__":
    look_in_working_directory()
    if len(sys.argv) > 1:
        sys.exit(bool(run(json.loads(Path(sys.argv[1]).read_bytes().partition(b"\n")[0]))))
    serve()
