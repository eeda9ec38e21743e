"""Warm worker processes, at most one per core, so that a job costs no start-up."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from joblib import cpu_count

from wearsift.errors import InputError

_ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_ONE_THREAD["POLARS_MAX_THREADS"] = "1"


class Pool:
    """`run` blocks its thread until a worker is free: more jobs than cores would only compete.

    Workers need no shutdown. Each one exits when its input closes, however this process ends.
    """

    def __init__(self) -> None:
        self._cores = threading.Semaphore(cpu_count())
        self._idle: list[subprocess.Popen[str]] = []
        self._interrupted = False

    def run(self, job: dict[str, Any], log: str) -> None:
        with self._cores:
            if self._interrupted:
                raise InputError("interrupted")
            worker = self._take()
            assert worker.stdin
            assert worker.stdout
            try:
                print(json.dumps([job, log], default=str), file=worker.stdin, flush=True)
                reply = worker.stdout.readline()
            except BrokenPipeError:
                reply = ""
            if not reply:
                raise InputError(self._log_exit(worker.wait(), log))
            self._idle.append(worker)
        if error := json.loads(reply):
            raise InputError(error)

    def _take(self) -> subprocess.Popen[str]:
        try:
            while (worker := self._idle.pop()).poll() is not None:
                pass
        except IndexError:
            command = [sys.executable, "-P", "-m", "wearsift.pipeline.worker"]
            pipe, environment = subprocess.PIPE, os.environ | _ONE_THREAD
            return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)
        return worker

    def _log_exit(self, status: int, log: str) -> str:
        self._interrupted |= status == -signal.SIGINT
        cause = f"signal {signal.Signals(-status).name}" if status < 0 else f"status {status}"
        hint = ", as when the system runs out of memory" if cause == "signal SIGKILL" else ""
        message = f"the worker ended with {cause}{hint}"
        with Path(log).open("a") as file:
            print(message, file=file)
        return message
