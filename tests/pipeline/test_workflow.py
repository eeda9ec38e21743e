import os
import re
import shutil
import subprocess
import sys
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import yaml

import wearsift
from tests.studies import QUICK, ROOT, Study, outputs, pumps
from wearsift.pipeline.records import read_scores, read_tuning


def test_the_demo_fills_the_documented_tables(demo_results):
    demo = yaml.safe_load((ROOT / "config.yaml").read_text())
    keys = ["dataset", "method", "fold", "asset", "metric"]
    for name, more in (("transductive", []), ("sweep", ["keep"])):
        table = pd.read_csv(demo_results / "tables" / f"{name}.csv")
        assert set(table["method"]) == set(demo["methods"])
        assert not table.duplicated(keys + more).any()
    runtime = pd.read_csv(demo_results / "tables" / "runtime.csv")
    assert (runtime["geomean_seconds"] > 0).all()
    assert "simulated" in (demo_results / "report.html").read_text()


def test_each_row_is_held_out_exactly_once(demo_results):
    for dataset in ("sim-table", "sim-machines", "sim-wear"):
        files = (demo_results / "scores" / dataset / "ae").glob("*/transductive.parquet")
        rows = np.sort(pd.concat(map(pd.read_parquet, files))["row"])
        data = wearsift.load(demo_results / "prepared" / f"{dataset}.dataset")
        np.testing.assert_array_equal(rows, np.arange(len(data.X)))


def test_one_score_file_builds_only_what_it_needs_and_equals_the_python_api(tmp_path):
    study, target = Study.of_pumps(tmp_path), "scores/pumps/srr/fold1/transductive.parquet"
    assert outputs(study.run(f"out/{target}")) == {
        "prepared/pumps.dataset",
        "tuning/pumps/srr/fold1.json",
        "models/pumps/srr/fold1/transductive.model",
        target,
    }
    tuned = read_tuning(tmp_path / "out/tuning/pumps/srr/fold1.json")
    assert len(tuned.trials) == 3
    winners = [each["params"] for each in tuned.challenges if each["accepted"]]
    assert tuned.params == [{}, *winners][-1]

    scores, frame = pd.read_parquet(tmp_path / "out" / target), pumps()
    saved = wearsift.load(tmp_path / "out/models/pumps/srr/fold1/transductive.model")["models"][""]
    again = wearsift.SRR(random_state=saved.random_state, **QUICK, **tuned.params)
    again.fit(frame.filter(regex=r"^s\d"), assets=frame["pump"])
    np.testing.assert_allclose(scores["score"], again.train_scores_[scores["row"]], rtol=1e-3)
    assert list(scores["label"]) == list(frame["fault"][scores["row"]])
    assert list(scores["asset"]) == list(frame["pump"][scores["row"]])

    (tmp_path / "out" / target).unlink()
    log = "out/logs/scores/pumps/srr/fold1/transductive.log"
    subprocess.run(
        [sys.executable, "-m", "wearsift.pipeline.worker", log], cwd=tmp_path, check=True
    )
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out" / target), scores)


def test_held_out_labels_change_no_selected_setting_and_no_score(tmp_path):
    methods = ["srr", "read-informed", "sift-informed"]
    study = Study.of_pumps(tmp_path, methods=methods)
    targets = [
        f"out/scores/pumps/{method}/fold0/{setting}.parquet"
        for method in methods
        for setting in ("transductive", "keep0.5")
    ]

    def results():
        study.run(*targets)
        tunings = [read_tuning(tmp_path / f"out/tuning/pumps/{m}/fold0.json") for m in methods]
        return study.scores(), tunings

    before, tuned_before = results()
    frame = pumps()
    held_out = frame["pump"].isin(before["asset"])
    frame.loc[held_out, "fault"] = (frame["hour"] < 40).astype(int)
    frame.to_csv(tmp_path / "pumps.csv", index=False)
    after, tuned_after = results()
    assert (before["label"] != after["label"]).any()
    assert tuned_before == tuned_after
    pd.testing.assert_frame_equal(before.drop(columns="label"), after.drop(columns="label"))


def test_odd_studies_finish_and_say_why_a_figure_is_missing(tmp_path):
    """One asset, more folds than assets, an asset with no fault, and an outside detector."""
    frame = pumps().query("pump in ['a', 'b']")
    frame.loc[frame["pump"] == "b", "fault"] = 0
    table = {"label": "fault", "asset": "pump", "time": "hour"}
    study = Study.of_pumps(
        tmp_path,
        datasets=["one", "two"],
        tables={"one": table | {"path": "one.csv"}, "two": table | {"path": "two.csv"}},
        methods=["ae", "ecod"],
        variants={"ecod": {"method": "pyod.models.ecod.ECOD"}},
        folds=3,
    )
    frame.query("pump == 'a'").to_csv(tmp_path / "one.csv", index=False)
    frame.to_csv(tmp_path / "two.csv", index=False)
    notes = re.findall(r"`(\w+)` applies to nothing", study.run("all", replications=1))
    assert notes == ["replications"]
    _, record = read_scores(tmp_path / "out/scores/one/ae/fold0/transductive.parquet")
    assert "defaults" in record.note
    table = pd.read_csv(tmp_path / "out/tables/transductive.csv").query("metric == 'auprc'")
    assert table.query("asset == 'a'")["value"].count() == 4
    assert table.query("asset == 'b'")["value"].count() == 0
    assert not (tmp_path / "data").exists()


def test_a_wrong_parameter_stops_the_study_before_any_job(tmp_path):
    output = Study.of_pumps(tmp_path).run("all", succeeds=False, params={"ae": {"hiden": 3}})
    assert "did you mean 'hidden'" in output
    assert "Traceback" not in output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["tables/sweep.csv", "figures", "report.html"])
def test_a_users_own_tables_and_figures_are_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("a")
    assert "would replace" in Study.of_pumps(tmp_path).run("all", succeeds=False, results=".")
    assert (tmp_path / name).exists()


@pytest.mark.parametrize("name", ["pumps.csv", "{pumps} <new>.csv"])
def test_a_table_is_read_whatever_its_name(tmp_path, name):
    study = Study.of_pumps(tmp_path, params={})
    (tmp_path / "pumps.csv").rename(tmp_path / name)
    study.config["tables"]["pumps"]["path"] = name
    assert ("input: pumps.csv" in study.run("out/prepared/pumps.dataset")) == (name == "pumps.csv")


def test_a_control_is_never_written_among_the_scores(tmp_path):
    target = "out/scores/pumps/ae/fold0/untuned.parquet"
    assert "not kept in scores/" in Study.of_pumps(tmp_path, params={}).run(target, succeeds=False)


def test_a_rerun_in_the_releases_results_loses_nothing(tmp_path):
    stored, folder = ROOT / "tests/stored/format-1/study", tmp_path / "study"
    shutil.copytree(stored, folder)
    mine = [folder / "out" / name for name in ("tables/mine.csv", "figures/mine.svg")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    Study(folder, yaml.safe_load((stored / "study.yaml").read_text())).run("all")
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    for old in filter(Path.is_file, (stored / "out").rglob("*")):
        new = folder / old.relative_to(stored)
        assert new.is_file()
        if old.suffix == ".parquet" and "tables" not in old.parts:
            (before, was), (after, now) = read_scores(old), read_scores(new)
            # Tuning now confirms its choice on a new seed, and so may select another setting.
            assert now.params == was.params or old.stem == "transductive"
            same = before.column_names[: None if now.params == was.params else -1]
            frames = (table.to_pandas()[same] for table in (after, before))
            pd.testing.assert_frame_equal(*frames, rtol=1e-3)  # processors round differently
        elif old.suffix == ".trials":
            before, after = (read_tuning(file.with_suffix(".json")) for file in (old, new))
            for trial, expected in zip(after.trials, before.trials, strict=True):
                assert trial == expected | {"value": pytest.approx(expected["value"], rel=1e-3)}


def test_the_docs_module_runs_under_its_prefix(tmp_path):
    docs = (ROOT / "docs/studies.md").read_text()
    (tmp_path / "Snakefile").write_text(re.search(r"(?s)```python\n(module .*?)```", docs)[1])
    (tmp_path / "wearsift").symlink_to(ROOT)
    command = [sys.executable, "-m", *re.search(r"snakemake best .*", docs)[0].split()]

    def run(*arguments):
        done = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    run()
    assert list(pd.read_csv(tmp_path / "best.csv")["best"]) == ["pca"]
    made = {path.name for path in tmp_path.iterdir()} - {"Snakefile", "wearsift", ".snakemake"}
    assert made == {"anomalies", "best.csv"}
    assert "done in" in (tmp_path / "anomalies/study/logs/tables.log").read_text()
    assert "Nothing to be done" in run("--dry-run")
    snakefile = tmp_path / "Snakefile"
    snakefile.write_text(snakefile.read_text().replace('"trials": 0', '"trials": 1'))
    assert "study/tuning/sim-table/pca/fold0.json" in outputs(run("--dry-run"))


SERVED_DATASET = """
import numpy as np
from wearsift.datasets.base import Dataset, Source

def download(folder):
    from wearsift.datasets.download import fetch
    fetch("http://127.0.0.1:{port}/first.txt", folder / "first.txt", None)
    fetch("http://127.0.0.1:{port}/rows.txt", folder / "rows.txt", "sha256:{checksum}")

def load(folder):
    return Dataset(X=np.loadtxt(folder / "rows.txt", ndmin=2), labels=[0])

SOURCES = dict(served=Source(load=load, task="detection", folder="served", download=download))
"""


def test_a_dataset_is_downloaded_whole_and_only_once(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    study, target = Study.of_pumps(tmp_path, params={}), "out/prepared/served.dataset"
    study.environment = {"PYTHONPATH": str(tmp_path), "no_proxy": "127.0.0.1"}
    registration = "from wearsift import names; names.DATASET_MODULES += ('served',)"
    (tmp_path / "sitecustomize.py").write_text(registration)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        details = {"port": server.server_port, "checksum": sha256(b"1 2 3").hexdigest()}
        (tmp_path / "served.py").write_text(SERVED_DATASET.format(**details))
        (tmp_path / "first.txt").write_text("0")
        (tmp_path / "rows.txt").write_text("1 2")
        assert "rows.txt" in study.run(target, succeeds=False)
        assert not (tmp_path / "data/served").exists()
        (tmp_path / "first.txt").unlink()  # what was fetched is kept
        (tmp_path / "rows.txt").write_text("1 2 3")
        assert outputs(study.run(target)) == {"downloads/served.json", "prepared/served.dataset"}
        server.shutdown()
    assert study.planned(target) == set()
    assert study.planned(target, "--forceall") == {"prepared/served.dataset"}
    assert wearsift.load(tmp_path / target).X.tolist() == [[1, 2, 3]]


def test_a_malformed_dataset_is_named_with_where_to_get_it(tmp_path):
    (tmp_path / "data/cbm").mkdir(parents=True)
    (tmp_path / "data/cbm/data.txt").write_text("<html>Not found</html>")
    output = Study.of_pumps(tmp_path).run("out/prepared/cbm.dataset", succeeds=False)
    assert "data.txt" in output
    assert "https://" in output
    assert "Traceback" not in output
    assert not (tmp_path / "out/prepared/cbm.dataset").exists()


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a shell")
def test_a_study_moves_between_a_laptop_and_a_generic_cluster(tmp_path):
    study = Study.of_pumps(tmp_path, methods=["ae"], forward=[0.1])
    study.score_all(results="local")
    study.run("out/scores/pumps/ae/fold0/transductive.parquet")
    commands = {
        # Runs its last argument in the background. The first job is killed, and leaves no word.
        "qsub": """
            echo "$@" >>asked
            mkdir killed 2>/dev/null && echo 0.server && exit
            for script; do :; done
            touch queued.$$
            (sh "$script"; rm queued.$$) >/dev/null 2>&1 &
            echo $$.server""",
        "qstat": r"ls | sed -n 's/^queued\.\(.*\)/\1.serv* me R/p'",
    }
    for name, text in commands.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    study.environment = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    profile = ["--profile", ROOT / "profiles/generic", "--latency-wait", "1"]
    log = study.run("all", *profile, "--seconds-between-status-checks", "1", "--until", "unit")
    assert outputs(log) == {"units/pumps/ae/fold0.json", "units/pumps/ae/fold1.json"}
    asked = (tmp_path / "asked").read_text().splitlines()
    assert "walltime=7200 -l select=1:ncpus=1:mem=4000mb /" in asked[0]
    assert len(asked) == 3 and "mem=8000mb" in asked[2]
    assert "keep0.5.log" in (tmp_path / "out/logs/units/pumps/ae/fold0.log").read_text()
    assert "transductive" not in (tmp_path / "out/units/pumps/ae/fold0.json").read_text()
    pd.testing.assert_frame_equal(study.scores(), study.scores("local"), check_exact=True)
    assert study.planned("all") == {"tables.json", "figures.json", "report.html"}


def test_the_snakefile_imports_no_heavy_library():
    code = (
        "import sys, wearsift.pipeline.jobs, wearsift.names; wearsift.names.sources();"
        "print({'torch', 'sklearn', 'numba', 'snakemake'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
