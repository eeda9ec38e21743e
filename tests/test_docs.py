"""The docs' examples run as they are written, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml

from tests.studies import ROOT, Study, pumps
from wearsift.cli import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}


def test_the_readmes_commands_for_the_engineer_run(tmp_path):
    lines = "".join(blocks("README.md", "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("wearsift ")]
    assert [command[1] for command in commands] == ["demo", "fit", "score"]
    for command in commands:
        subprocess.run(
            [sys.executable, "-m", "wearsift.cli", *command[1:]], cwd=tmp_path, check=True
        )
    assert pd.read_csv(tmp_path / "scores.csv")["alarm"].any()


def test_the_daily_work_runs_as_it_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = ["wearsift demo", *blocks("docs/monitoring.md", "sh")[0].splitlines()[1:2]]
    commands += "".join(blocks("docs/daily-work.md", "sh")).splitlines()
    assert [main(shlex.split(command)[1:]) for command in commands] == [0] * 5
    exec("".join(blocks("docs/daily-work.md", "python")), names := {})
    assert names["replay"].summary["caught"] == 3
    assert pd.read_csv("events.csv")["story"][0].startswith("P-03 has been in alarm")


@pytest.mark.parametrize("page", ["README.md", "docs/formats.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(blocks(page, "python")), names)
    assert len(names["scores"]) == len(names["X"])


def test_a_new_method_a_new_dataset_and_a_table_reach_the_report(tmp_path):
    method, dataset = blocks("docs/architecture.md", "python")
    (tmp_path / "centroid.py").write_text(method)
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "src/wearsift/datasets/valves.py").write_text(dataset)
    names, table = tmp_path / "src/wearsift/names.py", "DATASET_MODULES = ("
    names.write_text(names.read_text().replace(table, table + '"wearsift.datasets.valves",'))
    (tmp_path / "data/valves").mkdir(parents=True)
    pumps()[["s0", "s1", "fault"]].to_csv(
        tmp_path / "data/valves/valves.txt", sep=" ", header=False, index=False
    )
    pumps().rename(columns={"hour": "timestamp"}).to_csv(tmp_path / "pumps.csv", index=False)

    config = yaml.safe_load(blocks("docs/studies.md", "yaml")[0])
    config |= {"datasets": ["pumps", "valves"], "methods": ["centroid.Centroid"], "keep": []}
    Study(tmp_path, config, {"PYTHONPATH": str(tmp_path / "src")}).run("all")
    page = (tmp_path / "results/mine/report.html").read_text()
    assert all(name in page for name in ("centroid.Centroid", "valves", "pumps"))
    assert set(pd.read_csv(tmp_path / "results/mine/tables/tuning_selected.csv")["trials"]) == {20}
