"""Daily runs lose nothing, whether they are repeated, collide, fail or are killed."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wearsift
from wearsift.cli import main
from wearsift.monitoring.simulation import add_fault, pump_fleet
from wearsift.storage.atomic import atomic, write_text
from wearsift.storage.ownership import refilling, table_kind

DAILY = "score model new.csv --state state -o scores.csv --events events.csv"


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """P-01 has a fault that ends, and `=P` one that goes on."""
    monkeypatch.chdir(tmp_path)
    rows = pump_fleet(2, 400, 0)
    monitor = wearsift.Monitor(asset="pump", time="timestamp", conditions=["load"])
    monitor.fit(rows.drop(columns="fault").replace({"P-02": "=P"})).save("model")
    for start in (100, 750):
        add_fault(rows, start, np.ones(50), "worn bearing")
    rows = rows.drop(columns="fault").replace({"P-02": "=P"})
    rows.to_csv("new.csv", index=False)
    return rows


@pytest.mark.parametrize(
    ("ending", "clock"), [("csv", ""), ("csv", "--timezone Asia/Tokyo"), ("parquet", "")]
)
def test_a_repeated_or_overlapping_run_loses_no_score_and_no_event(rows, ending, clock):
    def run(state):
        outputs = f"-o {state}-scores.{ending} --events {state}-events.{ending}"
        assert main(f"score model new.csv {clock} --state {state} {outputs}".split()) == 0
        read = getattr(pd, f"read_{ending}")
        events = read(f"{state}-events.{ending}").drop(columns="new", errors="ignore")
        return read(f"{state}-scores.{ending}"), events.sort_values("start", ignore_index=True)

    whole = run("whole")
    assert set(whole[1]["ongoing"]) == {0, 1}
    rows.groupby("pump").head(370).to_csv("new.csv", index=False)
    run("daily")
    rows.to_csv("new.csv", index=False)
    for _ in range(2):
        for found, expected in zip(run("daily"), whole, strict=True):
            pd.testing.assert_frame_equal(found.astype(object), expected.astype(object))


def test_a_second_run_on_one_state_is_refused(rows, monkeypatch, capsys):
    statuses = []
    Path("link").symlink_to("state")

    def meanwhile(_, path):
        statuses.append(main(["score", "model", "new.csv", "--state", "link"]))
        path.touch()

    monkeypatch.setattr("wearsift.cli.scoring._plot", meanwhile)
    assert (main(f"{DAILY} --plot fleet.png".split()), statuses) == (0, [1])
    assert "another run is using link" in capsys.readouterr().err
    assert not list(Path().glob(".*"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
def test_a_run_that_cannot_print_has_not_advanced_the_state(rows):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "wearsift.cli", *DAILY.split()]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert {path.name for path in Path().iterdir()} == {"model", "new.csv"}


def test_links_and_permissions_survive(rows):
    Path("kept").mkdir()
    Path("kept/scores.csv").touch(0o600)
    for name in ("state", "scores.csv"):
        Path(name).symlink_to(f"kept/{name}")
    assert main(DAILY.split()) == 0
    assert Path("state").is_symlink() and Path("kept/state").is_file()
    assert len(pd.read_csv("kept/scores.csv")) == len(rows)
    assert Path("kept/scores.csv").stat().st_mode & 0o777 == 0o600


def test_a_killed_writers_scratch_is_removed_and_a_live_ones_is_not(tmp_path):
    killed = "import os, wearsift.storage.atomic as a\nwith a.atomic('x'): os._exit(9)"
    subprocess.run([sys.executable, "-c", killed], cwd=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
    (tmp_path / ".partial-elsewhere").mkdir()
    os.utime(tmp_path / ".partial-elsewhere", (0, 0))
    with atomic(tmp_path / "a") as scratch:
        scratch.write_text("a")
        write_text(tmp_path / "b", "b")
        mode = scratch.parent.stat().st_mode & 0o7777
    assert {path.name for path in tmp_path.iterdir()} == {"a", "b"}
    assert not mode & 0o077 and mode != 0o700  # private, but not by the mode that Windows heeds


@pytest.mark.parametrize(
    ("header", "kind"),
    [
        ("score,alarm,health,sensor_1,sensor_2,sensor_3,note", "scores"),
        ("a,t,score,alarm,health,sensor_1,reading,expected,sensor_2,sensor_3,note", "scores"),
        ("asset,start,end,rows,peak,peak_time,sensors,reading,expected,ongoing,new", "events"),
        ("asset,start,end,rows,peak,sensors", "periods"),
        ("asset,status,health,since", "fleet"),
        ("asset,start,end,kind", None),
    ],
)
def test_our_tables_are_known_by_their_columns(tmp_path, header, kind):
    table = pd.DataFrame(columns=header.split(","))
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet", index=False)
    assert table_kind(tmp_path / "t.csv") == table_kind(tmp_path / "t.parquet") == kind


def test_refilling_a_folder_drops_our_old_files_and_never_replaces_a_users(tmp_path):
    def refill(*names):
        with refilling(tmp_path) as folder:
            for name in names:
                (folder / name).write_text("ours")

    (tmp_path / "mine").write_text("mine")
    refill("a", "b")
    refill("b", "c")
    with pytest.raises(wearsift.InputError, match="mine: that would replace"):
        refill("d", "mine")
    left = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert left == {"mine": "mine", "b": "ours", "c": "ours"}
