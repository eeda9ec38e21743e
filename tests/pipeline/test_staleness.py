"""A change reruns exactly what it affects."""

import os
import shutil
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from tests.studies import QUICK, ROOT, Study, outputs, pumps

SUMMARIES = {"tables.json", "figures.json", "report.html"}
pytestmark = pytest.mark.xdist_group("staleness")


def jobs_of(*methods, settings=("transductive", "untuned", "keep0.5"), folds=2, tuning=True):
    jobs = set()
    for unit in (f"pumps/{method}/fold{fold}" for method in methods for fold in range(folds)):
        jobs |= {f"tuning/{unit}.json"} if tuning else set()
        for setting in settings:
            folder = "controls" if setting == "untuned" else "scores"
            jobs |= {f"models/{unit}/{setting}.model", f"{folder}/{unit}/{setting}.parquet"}
    return jobs | SUMMARIES


TUNED = ("transductive", "keep0.5")
EVERYTHING = jobs_of("ae", "srr")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = Study.of_pumps(tmp_path_factory.mktemp("finished"))
    assert outputs(study.run("all")) == EVERYTHING | {"prepared/pumps.dataset"}
    return study


@pytest.fixture
def study(finished, tmp_path):
    """A copy of the finished study, without Snakemake's own records."""
    shutil.copytree(
        finished.folder, tmp_path / "study", ignore=shutil.ignore_patterns(".snakemake")
    )
    return Study(tmp_path / "study", finished.config)


def edit_source(study, path, old="", new="# edited\n"):
    source = study.folder.parent / "src"
    shutil.copytree(ROOT / "src", source, ignore=shutil.ignore_patterns("__pycache__"))
    file = source / path
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))
    study.environment = {"PYTHONPATH": str(source)}


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in finished.run("all")


def test_snakemakes_report_holds_every_table_and_figure(finished, tmp_path):
    finished.run("all", "--report", tmp_path / "report.zip")
    with ZipFile(tmp_path / "report.zip") as archive:
        held = {Path(name).name for name in archive.namelist() if "/data/raw/" in name}
    out = finished.folder / "out"
    tables, figures = list(out.glob("tables/**/*.csv")), list(out.glob("figures/*.png"))
    assert tables
    assert figures
    assert held == {"report.html", *(path.name for path in tables + figures)}


def test_reordered_keys_touched_data_and_lost_records_rerun_nothing(study):
    study.config = dict(reversed(study.config.items()))
    study.config["params"] = {"srr": dict(reversed(QUICK.items())), "ae": QUICK}
    (study.folder / "pumps.csv").touch()
    (study.folder / "README.md").write_text("Notes")
    assert study.planned("all") == set()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"seed": 1}, EVERYTHING),
        ({"folds": 3}, jobs_of("ae", "srr", folds=3)),
        ({"trials": 4}, jobs_of("ae", "srr", settings=TUNED)),
        ({"params": {"ae": QUICK | {"epochs": 3}, "srr": QUICK}}, jobs_of("ae")),
        ({"methods": ["ae", "srr", "iforest"]}, jobs_of("iforest")),
        ({"keep": [0.5, 0.1]}, jobs_of("ae", "srr", settings=["keep0.1"], tuning=False)),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_config_change(study, changes, expected):
    assert study.planned("all", **changes) == expected


def test_a_change_is_seen_with_snakemakes_records_in_place(finished):
    assert finished.planned("all", seed=1) == EVERYTHING
    assert finished.planned("all") == set()


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (["wearsift/detectors/refinement/srr.py"], jobs_of("srr")),
        (
            [
                "wearsift/detectors/refinement/srr.py",
                '"n_iterations", 2, 6',
                '"n_iterations", 2, 5',
            ],
            jobs_of("srr"),
        ),
        (["wearsift/kernels/layers.py"], EVERYTHING),
        (["wearsift/evaluation/metrics.py"], jobs_of("ae", "srr", settings=TUNED)),
        (["wearsift/evaluation/intervals.py"], SUMMARIES),
        (["wearsift/report/templates/page.css", "", "/* edited */"], {"report.html"}),
        (["wearsift/names.py", "METHODS = {", 'METHODS = {"new": "new:New",'], set()),
    ],
    ids=["method", "search space", "backbone", "metric", "statistics", "template", "name table"],
)
def test_a_source_change(study, edit, expected):
    edit_source(study, *edit)
    assert study.planned("all") == expected


def test_changed_data_with_an_old_date_reruns_everything(study, finished):
    pumps(seed=1).to_csv(study.folder / "pumps.csv", index=False)
    shutil.copystat(finished.folder / "pumps.csv", study.folder / "pumps.csv")
    assert study.planned("all") == EVERYTHING | {"prepared/pumps.dataset"}


def test_a_changed_label_rule_reruns_everything(study):
    tables = {"pumps": study.config["tables"]["pumps"] | {"fault_labels": ["0"]}}
    assert study.planned("all", tables=tables) == EVERYTHING | {"prepared/pumps.dataset"}


@pytest.mark.parametrize(
    ("deleted", "expected"),
    [
        ("scores/pumps/ae/fold1/keep0.5.parquet", {"scores/pumps/ae/fold1/keep0.5.parquet"}),
        ("tables/sweep.csv", set()),
        ("tables/answers.csv", set()),
    ],
)
def test_a_deleted_file_comes_back_alone(study, deleted, expected):
    (study.folder / "out" / deleted).unlink()
    assert study.planned("all") == expected | SUMMARIES


@pytest.mark.parametrize(
    ("damaged", "expected"),
    [
        ("scores/pumps/ae/fold1/keep0.5.parquet", {"scores/pumps/ae/fold1/keep0.5.parquet"}),
        ("tables/leaderboard.csv", set()),
    ],
)
def test_a_damaged_file_is_made_again(study, damaged, expected):
    path = study.folder / "out" / damaged
    content, dates = path.read_bytes(), path.stat()
    zeroed = content[:200] + bytes(512) + content[712:]
    path.write_bytes(content[:200] if path.suffix == ".csv" else zeroed)
    os.utime(path, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert study.planned("all") == expected | SUMMARIES


def test_an_edit_to_a_helper_on_the_python_path_reruns_its_method(study, tmp_path):
    for name, text in {
        "a/own.py": "import helper\nfrom wearsift import PCA\nclass Own(PCA): pass",
        "b/helper.py": "import numpy\nfrom space import limits",
        "b/space/limits.py": "LIMIT = 1",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    study.environment = {"PYTHONPATH": f"{tmp_path / 'a'}{os.pathsep}{tmp_path / 'b'}"}
    study.config = study.config | {"methods": ["own.Own"], "trials": 0}
    model = "models/pumps/own.Own/fold0/transductive.model"
    study.run(f"out/{model}")
    (tmp_path / "b/space/limits.py").write_text("LIMIT = 20")
    assert study.planned(f"out/{model}") == {model}


def test_a_dropped_method_leaves_the_tables(study):
    assert outputs(study.run("out/tables.json", methods=["srr"])) == {"tables.json"}
    assert set(pd.read_csv(study.folder / "out/tables/transductive.csv")["method"]) == {"srr"}


def test_scores_are_equal_for_any_core_count_and_job_order(study):
    study.score_all(results="one", cores=1, methods=["srr", "ae"])
    study.score_all(results="eight", cores=8)
    for results in ("one", "eight"):
        pd.testing.assert_frame_equal(study.scores(results), study.scores(), check_exact=True)


def test_the_cache_shares_equal_jobs_and_no_others(study, tmp_path):
    (tmp_path / "cache").mkdir()
    study.environment = {"SNAKEMAKE_OUTPUT_CACHE": str(tmp_path / "cache")}
    study.score_all("--cache", results="first", methods=["ae"])
    study.score_all("--cache", results="second")
    pd.testing.assert_frame_equal(study.scores("second"), study.scores(), check_exact=True)
    logs = (study.folder / "second/logs/models/pumps").rglob("*.log")
    assert {log.parts[-3] for log in logs if log.stat().st_size} == {"srr"}
    study.score_all("--cache", results="second", seed=1)
    assert not study.scores("second")["score"].equals(study.scores()["score"])
