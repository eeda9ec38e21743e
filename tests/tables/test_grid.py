"""Long exports, folders and the time grid."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import wearsift
from wearsift.errors import InputError
from wearsift.monitoring.simulation import pump_fleet
from wearsift.monitoring.state import FleetState
from wearsift.tables import (
    Reader,
    TableOptions,
    batches,
    gridding,
    read_table,
    reader,
    sources,
    spool,
    stretches,
)

START = pd.Timestamp("2026-03-01")
LONG = {"time": "time", "tag": "tag", "value": "value"}
BY_PUMP = LONG | {"tag_pattern": "{asset}.{sensor}"}


def long(**tags):
    """Each tag's readings, by the minute."""
    rows = [(tag, START + pd.Timedelta(minutes=m), v) for tag in tags for m, v in tags[tag].items()]
    return pd.DataFrame(rows, columns=["tag", "time", "value"])


def steady(minutes):
    return {minute: np.sin(minute) for minute in minutes}


def melted(wide):
    rows = wide.melt(["time", "pump"], var_name="sensor")
    return rows.assign(tag=rows["pump"] + "." + rows["sensor"])[["tag", "time", "value"]]


def pumps(rows=600, seed=0):
    frame = pump_fleet(3, rows, 0.05, seed=seed).rename(columns={"timestamp": "time"})
    return frame.drop(columns="fault").astype({"pump": str}).round({"load": 3})


def layouts(wide, folder):
    """The same readings saved in each way, with the options that each needs."""
    folder.mkdir()
    wide.to_csv(folder / "wide.csv", index=False)
    melted(wide).dropna().sample(frac=1, random_state=0).to_csv(folder / "long.csv", index=False)
    for pump, rows in wide.groupby("pump"):
        for name in ("machines", f"sensors/{pump}"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        rows.drop(columns="pump").to_csv(folder / f"machines/{pump}.csv", index=False)
        for sensor in rows.columns.drop(["time", "pump"]):
            one = rows[["time", sensor]].rename(columns={sensor: "Value"})
            one.to_csv(folder / f"sensors/{pump}/{sensor}.csv", index=False)
    return [
        (folder / "wide.csv", {"asset": "pump"}),
        (folder / "long.csv", BY_PUMP),
        (folder / "machines", {"file_pattern": "{asset}.csv"}),
        (folder / "sensors", {"file_pattern": "{asset}/{sensor}.csv"}),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_table_gives_one_grid_and_one_score_however_it_is_saved(tmp_path, seed):
    rng, wide = np.random.default_rng(seed), pumps(400, seed)
    sensors = wide.columns.drop(["time", "pump"])
    wide[sensors] = wide[sensors].mask(rng.random(wide[sensors].shape) < rng.choice([0, 0.05, 0.4]))
    wide["time"] += pd.to_timedelta(rng.integers(60, size=len(wide)), "s")
    every, cut = rng.choice(["1h", "3h"]), wide["time"].quantile(0.7)
    saved = (layouts(wide[part], tmp_path / name) for name, part in
             (("old", wide["time"] < cut), ("new", wide["time"] >= cut)))  # fmt: skip
    found = []
    for (history, options), (new, _) in zip(*saved, strict=True):
        options = {"time": "time", "every": every, "conditions": ["load"]} | options
        table = read_table(history, **options)
        scores = wearsift.Monitor(**options).fit(history).score(new).scores
        found.append(
            pd.concat([table.sensors.assign(a=table.assets, t=table.time), scores], axis=1)
        )
    assert found[0]["score"].count() > 100
    for other in found[1:]:
        pd.testing.assert_frame_equal(other, found[0])


def test_a_regular_long_export_scores_as_its_wide_table_does_with_no_grid():
    wide = pumps()
    old, new = (wide[part] for part in (wide["time"] < "2026-01-20", wide["time"] >= "2026-01-20"))
    plain = wearsift.Monitor(asset="pump", time="time", conditions=["load"]).fit(old).score(new)
    found = wearsift.Monitor(**BY_PUMP, conditions=["load"]).fit(melted(old)).score(melted(new))
    ordered = plain.scores.sort_values(["time", "pump"], ignore_index=True)
    pd.testing.assert_frame_equal(found.scores, ordered.rename(columns={"pump": "asset"}))


def test_a_step_is_named_by_its_start_and_each_kind_has_its_rule():
    readings = long(
        flow={0: 1, 4: 2, 9: 6, 10: 20, 19: -9999, 20: -9999, 21: -9999},
        valve={0: "off", 8: "ON", 12: "off", 20: "on"},
        running={0: 0, 1: 0, 2: 1, 10: 1, 11: 1, 19: 0, 20: 0},
        mode={0: "Auto", 5: "manual", 10: "auto", 20: "auto"},
        remark={0: "new filter"},
    )
    table = read_table(readings, **LONG, every="10min", conditions=["mode"])
    assert list(table.time) == list(pd.date_range(START, periods=3, freq="10min"))
    assert table.sensors.to_dict("list") == {
        "flow": [3, 20, -9999],
        "mode=auto": [0, 1, 1],
        "mode=manual": [1, 0, 0],
        "running": [1, 0, 0],
        "valve": [1, 0, 1],
    }
    assert "holds text" in table.left_out["remark"]


def test_an_angle_is_not_averaged_across_north():
    wind = {minute: (5 * np.sin(minute)) % 360 for minute in range(200)}
    turned = read_table(long(wind=wind), **LONG, every="10min").sensors["wind"]
    assert ((turned < 6) | (turned > 354)).all()


def test_a_tag_logged_on_change_is_held_while_its_machine_reports_and_not_for_ever():
    changes = {minute: minute for minute in range(5, 400, 10)}
    reports = [*range(200), *range(203, 380), *range(500, 600)]
    changes = {minute: value for minute, value in changes.items() if minute in reports}
    dying = steady(m for m in reports if m < 300)
    table = read_table(long(flow=steady(reports), setpoint=changes, dying=dying), **LONG)
    grid = table.sensors.set_axis((table.time - START).dt.total_seconds() // 60)
    assert list(grid.index) == reports  # a silent machine gets no rows
    assert grid["setpoint"].loc[:4].isna().all()  # nothing comes from the future
    assert list(grid["setpoint"].loc[[5, 14, 15, 203, 379]]) == [5, 5, 15, 195, 375]
    assert grid["setpoint"].loc[500:].isna().all()
    assert grid["dying"].loc[300:].isna().all()

    changes = {minute: minute for minute in range(0, 400, 10)}
    held = read_table(long(flow=steady(range(600)), setpoint=changes), **LONG).sensors["setpoint"]
    assert held.last_valid_index() == 390 + 2 * 9


@pytest.mark.parametrize(
    ("good", "bad"),
    [("Good", "Bad"), (192, 0), (0, 2147483648), (1, 2), ("good (non-specific)", "Uncertain")],
)
def test_a_reading_of_bad_quality_is_missing_and_ends_a_held_value(good, bad):
    readings = long(flow=steady(range(40)), setpoint={0: 5, 10: 6, 20: 0, 30: 7})
    readings["q"] = [bad if value == 0 else good for value in readings["value"]]
    grid = read_table(readings, **LONG, quality="q").sensors
    np.testing.assert_array_equal(grid["setpoint"], np.repeat([5, 6, np.nan, 7], 10))
    assert list(grid["flow"].isna()) == [True] + [False] * 39


@pytest.mark.parametrize(
    ("seconds", "jitter", "step"), [(60, 0, 60), (90, 0, 90), (3600, 40, 3600), (1.14, 0.1, 2)]
)
def test_the_step_comes_from_the_tags_that_are_logged_on_a_schedule(seconds, jitter, step):
    rng = np.random.default_rng(0)
    minutes = (np.arange(300) * seconds + rng.uniform(0, jitter, 300)) / 60
    rare = {f"switch{n}": steady(rng.choice(minutes, 12)) for n in range(5)}
    assert read_table(long(flow=steady(minutes), **rare), **LONG).grid.step == step * 1e6


def plant():
    """A fast tag, a slow one, one on change and one in words, for each of three pumps."""
    rows, rng = melted(pumps(900)), np.random.default_rng(0)
    hours = (rows["time"] - rows["time"].min()) // pd.Timedelta("1h")
    slow, load = rows["tag"].str.endswith("temp"), rows["tag"].str.endswith("load")
    modes = rows[load & (rng.random(len(rows)) < 0.1)]
    modes = modes.assign(tag=modes["tag"].str.replace("load", "mode"))
    modes["value"] = rng.choice(["eco", "boost"], len(modes))
    kept = (~slow | (hours % 12 == 0)) & (~load | (rng.random(len(rows)) < 0.3))
    return pd.concat([rows[kept].astype({"value": object}), modes]).sort_values(
        "time", kind="stable"
    )


@pytest.mark.parametrize("overlap", [0, 30])
def test_daily_runs_equal_one_whole_run_though_a_step_spans_two_files(tmp_path, overlap):
    rows = plant()
    new = rows[rows["time"] >= "2026-01-26"]
    monitor = wearsift.Monitor(**BY_PUMP, conditions=["load", "mode"], every="4h")
    monitor.fit(rows[rows["time"] < "2026-01-26"]).save(tmp_path / "model")
    monitor = wearsift.Monitor.load(tmp_path / "model")
    whole, state, parts = monitor.score(new), None, []
    # The second piece lies inside one step.
    hours = pd.Timestamp("2026-01-26") + pd.to_timedelta([0, 25, 27, 50, 123, 200, 999], "h")
    for start, stop in pairwise(hours):
        earlier = start - pd.Timedelta(hours=overlap)
        found = monitor.score(new[new["time"].between(earlier, stop, "left")], state=state)
        found.state.save(tmp_path / "state")
        state = FleetState.load(tmp_path / "state")
        assert "no data" not in set(found.fleet["status"])
        parts.append(found.scores[found.scores["note"] != "seen before"])
    assert whole.scores["score"].count() > 200
    daily = pd.concat(parts, ignore_index=True)
    for name in ("asset", "time", "score", "alarm", "reading"):
        np.testing.assert_array_equal(daily[name], whole.scores[name])


@pytest.mark.parametrize("start", [400, 395, 200])
def test_a_value_from_the_history_is_held_in_new_rows_that_follow_or_overlap_it(start):
    changes = {minute: 5 + minute // 100 % 2 for minute in (0, 100, 130, 190)}
    history = long(flow=steady(range(395 if start == 395 else 400)), setpoint=changes)
    fitted = read_table(history, **LONG, every="10min")
    later = Reader(
        TableOptions(**LONG), list(fitted.sensors), grid=fitted.grid, history=fitted.carry
    )
    held = later.table(long(flow=steady(range(start, 450)))).sensors["setpoint"]
    assert list(held[-4:]) == [6] * 4
    assert held.isna().sum() == (19 if start == 200 else 0)


def test_no_later_reading_changes_an_earlier_step():
    rows = plant()
    monitor = wearsift.Monitor(**BY_PUMP, conditions=["load", "mode"], every="4h")
    new = rows[rows["time"] >= "2026-01-26"]
    whole = monitor.fit(rows[rows["time"] < "2026-01-26"]).score(new).scores
    early = monitor.score(new[new["time"] < "2026-02-01 02:00"]).scores
    assert early["time"].max() == pd.Timestamp("2026-01-31 20:00")
    np.testing.assert_array_equal(early["score"], whole["score"][: len(early)])


@pytest.fixture
def small_pieces(monkeypatch):
    def shrink():
        for module, name, value in [
            (sources, "PIECE_BYTES", 30_000),
            (batches, "BATCH_CELLS", 1),
            (spool, "HELD_BYTES", 20_000),
            (spool, "_BATCH_BYTES", 1),
            (gridding, "STRETCH_CELLS", 3000),
            (stretches, "STRETCH_CELLS", 3000),
            (reader, "WHOLE_BYTES", 1000),
        ]:
            monkeypatch.setattr(module, name, value)

    return shrink


@pytest.mark.parametrize("layout", ["long", "wide", "parquet", "unordered"])
def test_an_input_in_pieces_scores_as_it_does_whole(tmp_path, small_pieces, layout):
    wide, options = pumps(1500), {"asset": "pump", "time": "time", "conditions": ["load"]}
    wide.loc[(wide["pump"] == "P-02") & (wide["time"] > "2026-02-05"), "vibration"] += 3
    old, new = (wide[part] for part in (wide["time"] < "2026-01-26", wide["time"] >= "2026-01-26"))
    path, saving = tmp_path / "new.csv", {"index": False, "date_format": "%d/%m/%Y %H:%M"}
    if layout == "long":
        options, old, new = BY_PUMP | {"conditions": ["load"]}, melted(old), melted(new)
    elif layout == "unordered":
        options, old, new = {}, *(rows.drop(columns=["pump", "time"]) for rows in (old, new))
    else:
        new = new.sample(frac=1, random_state=0)
        new.iloc[7, new.columns.get_loc("time")] = pd.NaT
    if layout == "parquet":
        new.to_parquet(path := tmp_path / "new.parquet", index=False)
    else:
        new.to_csv(path, **saving)
    monitor = wearsift.Monitor(**options).fit(old)
    whole = monitor.score(path)
    small_pieces()
    pieces = monitor.score(path)
    assert any("pieces" in note for note in pieces.notes)
    assert len(whole.events)
    for name in ("scores", "events", "fleet"):
        pd.testing.assert_frame_equal(getattr(pieces, name), getattr(whole, name), rtol=1e-4)


@pytest.mark.parametrize("is_long", [False, True])
def test_too_large_a_history_is_fitted_on_whole_stretches(
    tmp_path, small_pieces, monkeypatch, is_long
):
    wide = pumps(1500).sort_values("time")
    # The first piece alone does not show which is the day.
    (melted(wide).sort_values("time") if is_long else wide).to_csv(
        tmp_path / "old.csv", index=False, date_format="%d/%m/%Y %H:%M"
    )
    small_pieces()
    monkeypatch.setattr(reader, "FITTED_CELLS", 12_000)
    options = BY_PUMP if is_long else {"asset": "pump", "time": "time"}
    table = wearsift.Monitor(**options).fit(tmp_path / "old.csv").history_.table
    assert 600 < len(table) * 7 <= 13_000
    assert table.time.max() == wide["time"].max()
    assert table.time.min() == wide["time"].min()
    assert (np.diff(np.unique(table.time)) > pd.Timedelta("1h")).sum() < 5
    assert (table.dialect["date_order"], "is used" in " ".join(table.notes)) == ("dmy", True)


def test_files_with_other_columns_and_rates_join_on_time(tmp_path):
    minutes = pd.date_range(START, periods=60, freq="min")
    for name, frame in {
        "pump/a.csv": pd.DataFrame(
            {"Timestamp": minutes, "Sensor1": 1.5, "Sensor2": range(0, 120, 2)}
        ),
        "motor/b.csv": pd.DataFrame(
            {"Timestamp": minutes[::2], "Sensor1": np.arange(30) / 4, "Amps": 2.5}
        ),
    }.items():
        (tmp_path / name).parent.mkdir()
        frame.to_csv(tmp_path / name, index=False)
    (tmp_path / "README.txt").write_text("Exported for the bearing study.")
    table = read_table(tmp_path, time="Timestamp", file_pattern="{component}/*.csv", every="2min")
    assert table.sensors.iloc[3].to_dict() == {
        "motor.Amps": 2.5,
        "motor.Sensor1": 0.75,
        "pump.Sensor1": 1.5,
        "pump.Sensor2": 13,
    }
    with pytest.raises(InputError, match=r"different readings of 'Sensor1'.*--file-pattern"):
        read_table(tmp_path, time="Timestamp")
    joined = read_table(tmp_path, time="Timestamp", file_pattern="{asset}/*.csv")
    assert (len(joined), list(joined.sensors)) == (90, ["Amps", "Sensor1", "Sensor2"])


def test_daily_files_that_overlap_count_each_reading_once(tmp_path):
    rows = long(flow={minute: minute for minute in range(20)})
    rows[:13].to_csv(tmp_path / "1.csv", index=False)
    rows[8:].to_csv(tmp_path / "2.csv", index=False)
    assert list(read_table(tmp_path, **LONG, every="10min").sensors["flow"]) == [4.5, 14.5]


@pytest.mark.parametrize("name", ["pump", "Anlage"])
@pytest.mark.parametrize("is_long", [False, True])
def test_machines_are_never_averaged_with_each_other(name, is_long):
    rows = pumps(50).rename(columns={"pump": name})
    rows = rows.melt(["time", name], var_name="tag") if is_long else rows
    with pytest.raises(InputError, match=f"several machines.*--asset '{name}'"):
        read_table(rows, **LONG if is_long else {"time": "time", "every": "2h"})


def test_two_tags_never_become_one_sensor():
    rows = long(**{f"{site}/P1/flow": steady(range(5)) for site in ("North", "South")})
    with pytest.raises(InputError, match="'North/P1/flow' and 'South/P1/flow' would be one sensor"):
        read_table(rows, **LONG, tag_pattern="*/{asset}/{sensor}")


@pytest.mark.parametrize(
    ("name", "encoding"), [("a.csv", "utf-16"), ("a.csv", "cp1252"), ("a.csv.gz", "utf-8")]
)
def test_pieces_keep_the_encoding_the_decimal_comma_and_cells_of_several_lines(
    tmp_path, small_pieces, name, encoding
):
    rows = melted(pumps(200)).assign(tag=lambda rows: rows["tag"] + "°", note="a\nb;c\nd")
    rows.to_csv(tmp_path / name, sep=";", decimal=",", index=False, encoding=encoding)
    expected = read_table(rows, **BY_PUMP)
    small_pieces()
    pd.testing.assert_frame_equal(read_table(tmp_path / name, **BY_PUMP).sensors, expected.sensors)


def test_names_stay_text():
    names = ["^a.*$", "*", "x'); DROP TABLE t; --", "{asset}", "time"]
    rows = long(**{f"P1.{name}": steady(range(5)) for name in names})
    table = read_table(rows.rename(columns={"time": "^t.*$"}), **BY_PUMP | {"time": "^t.*$"})
    assert set(table.sensors) == set(names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "time"}, "a row for each tag and time: give --tag 'tag'.*{asset}.{sensor}"),
        ({"time": "time", "tag": "tag"}, "needs --value"),
        ({"tag": "tag", "value": "value"}, "give --time"),
        (LONG | {"value": "valve"}, "the nearest is 'value'"),
        (LONG | {"tag_pattern": "{asset}/{sensor}"}, "no tag fits.*one is 'P1.a'"),
        (LONG | {"tag_pattern": "{assets}.{sensor}"}, "did you mean 'asset'"),
        (BY_PUMP | {"asset": "tag"}, "named twice"),
        (LONG | {"every": "10"}, "dates: give a time"),
        (LONG | {"every": "often"}, "must be a time"),
    ],
)
def test_what_cannot_be_gridded_is_refused_with_its_cause(options, message):
    rows = long(**{tag: steady(range(9)) for tag in ("P1.a", "P1.b", "P2.a", "P2.b")})
    with pytest.raises(InputError, match=message):
        read_table(rows, **options)
