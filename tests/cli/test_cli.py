import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wearsift
from wearsift.cli import main
from wearsift.monitoring.simulation import add_fault, pump_fleet
from wearsift.pipeline import launch

FIT = "fit history.csv --asset pump --time timestamp --conditions load -o model"
EARLIER = "pump,timestamp,score,alarm,health,sensor_1,sensor_2,sensor_3,note\n"


def fleet():
    rows = pump_fleet(3, 200, 0, start=250)  # days 11 to 19, so that 13/01 shows the date order
    add_fault(rows, 350, np.ones(50), "worn bearing")
    rows = rows.drop(columns="fault").rename(columns={"bearing_temp": "bearing °C"})
    rows.loc[[7, 300], "flow"] = np.nan
    return rows.round(dict.fromkeys(rows.columns[2:], 3))


@pytest.fixture
def run(run):
    fleet().to_csv("history.csv", index=False)
    return run


@pytest.fixture(scope="module")
def clean_scores():
    monitor = wearsift.Monitor(asset="pump", time="timestamp", conditions=["load"])
    return monitor.fit(fleet()).score(fleet()).scores["score"].to_numpy()


def saved(rows, path, above="", below="", **options):
    encoding = options.pop("encoding", "utf-8")
    Path(path).write_bytes((above + rows.to_csv(index=False, **options) + below).encode(encoding))


def zoned(rows):
    return rows.assign(
        timestamp=rows["timestamp"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    )


FORMS = {
    "semicolons and decimal commas.csv": lambda rows, path: saved(rows, path, sep=";", decimal=","),
    "tabs.txt": lambda rows, path: saved(rows, path, sep="\t", encoding="utf-16"),
    "byte-order mark.csv": lambda rows, path: saved(rows, path, encoding="utf-8-sig"),
    "windows.csv": lambda rows, path: saved(rows, path, lineterminator="\r\n", encoding="cp1252"),
    "title.csv": lambda rows, path: saved(rows, path, "Pumps,,,,,,,,\n,,,,,,,,\n", ",,,,,,,,\n\n"),
    "column order.csv": lambda rows, path: saved(rows.iloc[:, ::-1], path),
    "case and spaces.csv": lambda rows, path: saved(
        rows.rename(columns=" {} ".format).rename(columns=str.upper), path
    ),
    "day first.csv": lambda rows, path: saved(rows, path, date_format="%d/%m/%Y %H:%M"),
    "month first.csv": lambda rows, path: saved(rows, path, date_format="%m/%d/%y %I:%M %p"),
    "time zone.csv": lambda rows, path: saved(zoned(rows), path),
    "NA.csv": lambda rows, path: saved(rows, path, na_rep="#N/A"),
    "Bad.csv": lambda rows, path: saved(rows, path, na_rep="Bad", sep=";", decimal=","),
    "book.xlsx": lambda rows, path: rows.to_excel(path, index=False),
    "table.parquet": lambda rows, path: rows.to_parquet(path),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_give_the_same_scores(run, clean_scores, form):
    path, rows = "form" + Path(form).suffix, fleet().sample(frac=1, random_state=0)
    FORMS[form](rows, path)
    run(FIT.replace("history.csv", path))
    run(f"score model {path} -o scores.csv")
    scores = pd.read_csv("scores.csv")
    assert scores["pump"].tolist() == rows["pump"].tolist()
    assert np.allclose(scores["score"], clean_scores[rows.index], rtol=1e-9)


def test_the_demo_runs_as_typed(run):
    assert "not the demo's" in run("demo", fails=True)
    backtest, fit, score, _ = (
        line.split("wearsift ")[1] for line in run("demo try").splitlines()[1:]
    )
    assert "3 of 3 logged faults would have been caught" in run(backtest)
    assert run(backtest) and json.loads(Path("backtest/summary.json").read_text())["caught"] == 3
    understood = run(f"{fit} --periods periods.csv")
    assert "6: P-01, P-02" in understood and "2026-01-01 00:00 to 2026-03-31" in understood
    assert f"looks faulty, in {len(pd.read_csv('periods.csv'))} period" in understood
    ranking = run(f"{score} --events events.csv --plot fleet.png").splitlines()
    assert next(line for line in ranking if "P-0" in line).split()[:2] == ["P-03", "alarm"]
    assert list(pd.read_csv("scores.csv"))[:5] == ["pump", "timestamp", "score", "alarm", "health"]
    assert pd.read_csv("events.csv")["sensors"][0].startswith("vibration")
    assert Path("fleet.png").read_bytes().startswith(b"\x89PNG")
    assert "P-03" in Path("fleet.html").read_text()


def test_three_daily_files_with_short_dates(run, clean_scores):
    saved(fleet(), "history.csv", date_format="%d/%m/%Y %H:%M")
    run(FIT)
    scores = np.empty(len(clean_scores))
    for day, rows in fleet().groupby(fleet()["timestamp"].dt.day.clip(12, 14)):
        saved(rows, "day.csv", date_format="%d/%m/%Y %H:%M")  # the 12th alone is ambiguous
        run(f"score model day.csv --state state -o {day}.csv")
        scores[rows.index] = pd.read_csv(f"{day}.csv")["score"]
    assert np.allclose(scores, clean_scores, rtol=1e-9)
    assert pd.read_csv("14.csv")["alarm"].any()
    assert "of which 0 alarm" in run("score model day.csv --state state")


@pytest.mark.parametrize("roles", ["", "--time t"])
def test_pure_noise_is_no_evidence_of_faults(run, roles):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 5)), columns=list("abcde"))
    noise.rename_axis("t").to_csv("noise.csv")
    assert "No evidence of faults" in run(f"fit noise.csv {roles} -o model")


def test_names_stay_text(run):
    rows = fleet().replace({"P-02": "=cmd()", "P-03": "\x1b[2J"})
    rows.rename(columns={"vibration": "@SUM(1)"}).to_csv("history.csv", index=False)
    assert "\x1b" not in run(FIT) + run("score model history.csv -o scores.csv --events events.csv")
    assert pd.read_csv("scores.csv").loc[399, ["pump", "sensor_1"]].tolist() == [
        "'=cmd()",
        "'@SUM(1)",
    ]
    assert pd.read_csv("events.csv").iloc[-1]["asset"] == "'=cmd()"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit empty.csv -o out", "empty.csv: the file is empty"),
        ("fit absent.csv -o out", "absent.csv: No such file"),
        ("fit one.csv -o out", "at least 20 rows"),
        ("fit history.csv --asset pmp -o out", "the nearest is 'pump'"),
        ("fit history.csv --method sitf -o out", "did you mean 'sift'"),
        ("fit history.csv --param smoothing=0 -o out", "smoothing=0"),
        ("fit history.csv --budget 5 -o out", "budget 5.0 must be a share"),
        ("fit history.csv --budget x -o out", "--budget"),
        ("fit history.csv", "--output"),
        ("score model one.csv -o scores.csv", "one.csv: column 'pump' is missing"),
        ("score history.csv model -o scores.csv", "not a wearsift file"),
        ("score cut history.csv -o scores.csv", "damaged"),
        ("score newer history.csv -o scores.csv", "upgrade wearsift"),
        ("score bare history.csv -o scores.csv", "no alarm threshold"),
        ("score study history.csv -o scores.csv", "no alarm threshold"),
        ("score model history.csv --state cut -o scores.csv", "damaged"),
        ("score model history.csv --state bare -o scores.csv", "not a state file"),
        ("score model history.csv -o ./history.csv", "also an input"),
        ("score model -o one.csv history.csv", "not wearsift's"),
        (f"{FIT} --periods one.csv", "not wearsift's"),
        ("fit history.csv -o notes", "not wearsift's"),
        ("score model history.csv --events annotated.csv", "not wearsift's"),
        ("compare history.csv --time timestamp -o .", "compare.yaml: that would replace"),
        ("score model history.csv -o link.csv", "also an input"),
        ("score model history.csv -o scores.csv --events scores.csv", "also another output"),
        ("score model history.csv -o scores.csv --events model/events.csv", "not a folder"),
        (f"score model history.csv -o scores.csv --events {'e' * 300}.csv", "name too long"),
        ("compare history.csv", "needs --label"),
        ("compare history.csv --time timestamp --methods ae,sitf", "did you mean 'sift'"),
    ],
    ids=lambda value: value[:50],
)
def test_a_failure_is_one_line_and_changes_no_file(run, command, message):
    run(FIT)
    Path("empty.csv").touch()
    for name in ("notes", "compare.yaml"):
        Path(name).write_text("mine")
    Path("annotated.csv").write_text("asset,start,end,rows,peak,peak_time,sensors,ongoing,cause")
    Path("scores.csv").write_text(EARLIER)
    Path("link.csv").symlink_to("history.csv")
    Path("cut").write_bytes(Path("model").read_bytes()[:-100])
    fleet()[:1].drop(columns="pump").to_csv("one.csv", index=False)
    detector = wearsift.Monitor.load("model").detector
    wearsift.save(detector, "bare")
    wearsift.save({"models": {"": detector}}, "study")
    with zipfile.ZipFile("newer", "w") as archive:
        archive.writestr("wearsift.json", json.dumps({"format": 99, "wearsift": "9.0"}))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(command, fails=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_full_disk_leaves_every_earlier_output(run, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    run(FIT)
    Path("scores.csv").write_text(EARLIER)
    monkeypatch.setattr("wearsift.cli.scoring._plot", full)
    command = "score model history.csv -o scores.csv --state state --plot fleet.png"
    assert "cannot write fleet.png: No space left" in run(command, fails=True)
    assert Path("scores.csv").read_text() == EARLIER and not Path("state").exists()


def test_compare_ranks_the_methods(run):
    pump_fleet(3, 400, 0.2).to_csv("pumps[1].csv", index=False)
    roles = "--label fault --asset pump --time timestamp --conditions load"
    out = run(f"compare pumps[1].csv {roles} --methods pca,sift --cores 1 -o o;ut")
    ranking = [line.split() for line in out.splitlines() if line.startswith(("  sift", "  pca"))]
    assert [line[0] for line in ranking] == ["sift", "pca"]
    assert Path("o;ut/report.html").exists()
    assert "wearsift run --configfile 'o;ut/compare.yaml'" in out


def test_compare_says_why_a_job_failed(run, capsys):
    Path("own.py").write_text(
        "from wearsift import PCA\nclass Broken(PCA):\n  def _fit(self, _): raise KeyError('seal')"
    )
    command = "compare history.csv --asset pump --time timestamp --methods own.Broken --cores 1"
    for _ in range(2):  # the second run replaces the first one's compare.yaml
        assert main(command.split()) == 1
        assert "KeyError: 'seal'\nThe job's log is results/compare/logs/" in capsys.readouterr().err
        Path(".snakemake/locks").mkdir(exist_ok=True)  # as a killed Snakemake leaves it
        Path(".snakemake/locks/0.output.lock").write_text("results/compare/report.html\n")


def test_run_hands_its_arguments_and_status_on(monkeypatch):
    calls = []
    monkeypatch.setattr(launch, "run_workflow", lambda arguments: calls.append(arguments) or 3)
    assert main(["run", "-n", "--configfile", "study.yaml"]) == 3
    main(["run", "all", "-c1"])
    assert calls == [["-n", "--configfile", "study.yaml", "--cores", "all"], ["all", "-c1"]]


def test_methods_and_version(run):
    assert "hidden=" in run("methods ae")
    assert run("--version") == f"wearsift {wearsift.__version__}\n"


def test_help_loads_no_numeric_library():
    check = "import sys, wearsift.cli as c; c.main(['--help']); assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True, capture_output=True)


def test_the_alarm_options_and_the_ranking(run):
    assert "at most 2 false alarms" in run(
        f"{FIT} --false-alarms 2 --persistence 4h --running load>0"
    )
    for _ in range(2):  # the second run replaces our own files
        out = run("score model history.csv --fleet fleet.csv --events events.csv --budget 0.01")
    assert "budget of 1% of healthy rows" in out
    assert pd.read_csv("fleet.csv").iloc[0][["asset", "status"]].tolist() == ["P-02", "alarm"]
    assert "one comparison" in run(f"{FIT} --running fast", fails=True)
