"""Kills, crashes and full disks lose nothing and change nothing."""

import json
import os
import random
import signal
import time

import pandas as pd
import psutil
import pytest

from tests.studies import QUICK, Study
from wearsift.pipeline.fitting import clock
from wearsift.pipeline.records import read_tuning
from wearsift.storage.atomic import atomic

KILLS = int(os.environ.get("WEARSIFT_KILLS", "3"))  # `make test-kills` raises it

OWN_METHODS = """
import os, random, signal, sys, time
from pathlib import Path

from wearsift.detectors.refinement.ae import AE


class Crashing(AE):
    def _fit(self, training):
        os.kill(os.getpid(), signal.SIGSEGV)


class Greedy(AE):
    def _fit(self, training):
        raise MemoryError("no room for 1 TB")


class Hanging(AE):
    def _fit(self, training):
        Path("hanging").touch()
        time.sleep(120)


class Talking(AE):
    def _fit(self, training):
        print("\\u632f\\u52a8", repr(sys.stdin.read()), random.random())
        return super()._fit(training)


class Counting(AE):
    def _fit(self, training):
        with open("fits", "a") as fits:
            print(file=fits)
        if Path("fits").stat().st_size == 4:
            os.kill(os.getpid(), signal.SIGKILL)
        return super()._fit(training)
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "own.py").write_text(OWN_METHODS)
    return Study.of_pumps(tmp_path)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stop(run, how):
    """Ctrl-C reaches the whole process group; SIGKILL here reaches Snakemake alone."""
    workers = psutil.Process(run.pid).children(recursive=True)
    (os.killpg if how == signal.SIGINT else os.kill)(run.pid, how)
    run.communicate()
    wait_until(lambda: all(map(is_gone, workers)))
    return workers


def test_kills_at_random_moments_change_no_score(study):
    study.config |= {"keep": [1 / n for n in range(1, KILLS + 2)], "trials": 12}
    study.score_all(results="undisturbed")
    rng = random.Random(0)
    for kill in range(KILLS):
        run = study.start("all", "--until", "score")
        for _ in range(rng.randint(1, 6)):
            assert any("steps (" in line for line in run.stdout)
        time.sleep(rng.uniform(0, 0.02))
        assert stop(run, signal.SIGINT if kill % 3 == 1 else signal.SIGKILL)
        study.run("--unlock")
    study.score_all()
    pd.testing.assert_frame_equal(study.scores(), study.scores("undisturbed"), check_exact=True)
    assert not list(study.folder.glob("out/**/.partial-*"))


def test_a_second_run_is_refused_and_a_busy_worker_dies_with_its_workflow(study, tmp_path):
    run = study.start("all", methods=["own.Hanging"])
    wait_until((tmp_path / "hanging").exists)
    other = Study.of_pumps(tmp_path / "elsewhere", results=str(tmp_path / "out"))
    assert "another run is writing to" in other.run("all", succeeds=False)
    assert stop(run, signal.SIGKILL)


def test_a_crash_fails_its_own_job_with_the_cause_in_its_log(study):
    methods = ["own.Crashing", "own.Greedy", "ae"]
    targets = [f"out/scores/pumps/{method}/fold0/keep0.5.parquet" for method in methods]
    study.run(*targets, "--keep-going", methods=methods, trials=0, succeeds=False)
    assert [(study.folder / target).exists() for target in targets] == [False, False, True]
    logs = study.folder / "out/logs/models/pumps"
    assert "SIGSEGV" in (logs / "own.Crashing/fold0/keep0.5.log").read_text()
    assert "no room for 1 TB" in (logs / "own.Greedy/fold0/keep0.5.log").read_text()


def test_a_job_depends_on_no_locale_no_standard_input_and_no_earlier_job(study):
    study.environment = {"PYTHONIOENCODING": "cp1252"}
    runs = [f"pumps/own.Talking/fold0/keep{keep}" for keep in (0.5, 1)]
    study.run(*(f"out/models/{run}.model" for run in runs), methods=["own.Talking"], trials=0)
    logs = [(study.folder / f"out/logs/models/{run}.log").read_text("utf-8") for run in runs]
    (said,) = {log.splitlines()[1] for log in logs}
    assert said.startswith("振动 ''")


def test_on_windows_a_job_is_timed_by_the_finer_clock(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    start = clock()
    time.sleep(0.01)
    assert clock() - start >= 0.01


def test_a_search_resumes_and_extends_without_repeating_a_trial(study):
    study.config |= {"methods": ["own.Counting"], "params": {"own.Counting": QUICK}}
    target = "out/tuning/pumps/own.Counting/fold0.json"
    assert "SIGKILL" in study.run(target, trials=12, succeeds=False)
    study.run(target, trials=12)
    study.run(
        target,
        "out/tuning/pumps/ae/fold0.json",
        trials=15,
        params=study.config["params"] | {"ae": QUICK},
    )
    (fits,) = json.loads((study.folder / target).with_suffix(".trials").read_text()).values()
    assert (study.folder / "fits").stat().st_size == len(fits) + 1  # and the one that was killed
    undisturbed = read_tuning(study.folder / "out/tuning/pumps/ae/fold0.json")
    assert read_tuning(study.folder / target).trials == undisturbed.trials


def test_a_full_disk_leaves_no_result(study):
    """A limit on file size fails a write halfway, as a full disk does."""
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    (study.folder / "limit").mkdir()
    (study.folder / "limit/sitecustomize.py").write_text(
        f"import sys\nif 'wearsift.pipeline.worker' in sys.orig_argv:\n    {limit}"
    )
    study.environment = {"PYTHONPATH": str(study.folder / "limit")}
    assert "too large" in study.run("out/prepared/pumps.dataset", succeeds=False, params={})
    assert not list(study.folder.glob("out/prepared/*"))


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path):
    (tmp_path / "a.csv").write_text("old")

    def write_half():
        with atomic(tmp_path / "a.csv") as scratch:
            scratch.write_text("ne")
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        write_half()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]
