"""Files in the layouts of historians and loggers. All are made up here."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import wearsift
from wearsift.cli import main
from wearsift.errors import InputError
from wearsift.monitoring.simulation import pump_fleet
from wearsift.tables import body, plain_csv, read_table

TIMES = list(pd.date_range("2026-03-14 10:00", periods=4, freq="10min"))
FLOW = [1.5, 2.5, 3.25, 4.5]


def rows(form):
    return "".join(
        form.format(t=t, v=v, n=n) + "\n" for n, (t, v) in enumerate(zip(TIMES, FLOW, strict=True))
    )


@pytest.mark.parametrize(
    ("text", "options", "unit"),
    [
        ("Date,Clock,flow\n" + rows("{t:%d.%m.%Y},{t:%H:%M},{v}"), {"time": "Date,Clock"}, None),
        (
            "Date,Clock,flow\n" + rows("{t:%F} 00:00:00,{t:%I:%M %p},{v}"),
            {"time": ["date", "clock"]},
            None,
        ),
        ("Date,Clock,flow\n" + rows("46095,{t:%H:%M},{v}"), {"time": "Date,Clock"}, None),
        ("t;flow\n" + rows("{t};{v} m³/h").replace(".", ","), {"time": "t"}, "m³/h"),
        ("t,flow\n" + rows("{t},{v}%"), {"time": "t"}, "%"),
        ("t,flow [ l/s]\n" + rows("{t},{v}"), {"time": "t"}, "l/s"),
        (
            "# Exported by a program, on a day, for a site, in a zone\n#\n# Turbine: T1\n"
            "# Date and time,Flow (m/s)\n" + rows("{t},{v}") + "# the end\n",
            {"time": "Date and time"},
            "m/s",
        ),
        (
            '"TOA5","Station","CR1000","1234","Std.32","CPU:a.CR1","5678","Table"\n'
            '"TIMESTAMP","RECORD","flow"\n"TS","RN","m^3/s"\n"","","Avg"\n' + rows('"{t}",{n},{v}'),
            {"time": "TIMESTAMP"},
            "m^3/s",
        ),
        ("Logger,7\nt,flow,note\ns,bar\n" + rows("{t},{v},fine"), {"time": "t"}, None),
        (
            "\n".join(
                "#group,false,false,true\n#datatype,dateTime:RFC3339,double,string\n#default,,,\n"
                ",_time,_value,_field\n" + rows(",{t:%FT%T},{v}," + field)
                for field in ("flow", "head")
            ),
            {"time": "_time", "tag": "_field", "value": "_value"},
            None,
        ),
        (
            '"VarName";"TimeString";"VarValue";"Validity";"Time_ms"\n'
            + rows('"flow";"{t:%d/%m/%Y %T}";{v};1;46095416666,67').replace(".", ",")
            + '"$RT_OFF$";"14/03/2026 10:45:00";0;2;46095447916,67\n"$RT_COUNT$";5;;;;\n',
            {"time": "TimeString", "tag": "VarName", "value": "VarValue", "quality": "Validity"},
            None,
        ),
        (
            "tag,t,value,unit\n" + rows("flow,{t},{v},l/s"),
            {"time": "t", "tag": "tag", "value": "value"},
            "l/s",
        ),
    ],
)
def test_each_layout_gives_the_same_readings(read, text, options, unit):
    table = read(text, **options)
    name = table.sensors.columns[0]
    assert (list(table.time), list(table.sensors[name])) == (TIMES, FLOW)
    assert "flow" in name.lower()
    assert table.units.get(name) == unit


@pytest.mark.parametrize(
    ("name", "numbers", "zone"),
    [
        ("t", [t.timestamp() for t in TIMES], "UTC"),
        ("t", [int(t.timestamp() * 1000) for t in TIMES], "UTC"),
        ("time", [round(46095 + (60 + n) / 144, 6) for n in range(4)], None),
    ],
)
def test_unix_times_and_serial_days_are_dates(read, name, numbers, zone):
    table = read(f"{name},flow\n" + "".join(f"{n},1.5\n" for n in numbers), time=name)
    assert list(table.time) == [time.tz_localize(zone) for time in TIMES]


@pytest.mark.parametrize(
    ("name", "step"), [("cycle", 1), ("time", 0.5), ("operating hours", 1 / 6)]
)
def test_other_numbers_of_that_size_stay_numbers(name, step):
    numbers = 46095 + step * np.arange(9)
    assert list(read_table(pd.DataFrame({name: numbers, "a": 1.5}), time=name).time) == list(
        numbers
    )


def test_a_model_that_took_unix_times_for_numbers_goes_on_doing_so(read):
    assert read("t,a\n1773482400,1.5\n", time="t", sensors=["a"]).time[0] == 1773482400


def test_text_that_only_starts_with_a_number_is_no_unit(read):
    table = read("a,seat\n1.5,12A\n503 Error,13A\n2.5,14A\n")
    np.testing.assert_array_equal(table.sensors["a"], [1.5, np.nan, 2.5])
    assert "seat" in table.left_out
    with pytest.raises(InputError, match="'p': it has numbers in W and in kW"):
        read("p,a\n950 W,1\n980 W,2\n1.2 kW,3\n")


def test_a_machine_called_number_two_is_no_comment(read):
    assert list(read("m,a,b\n#1,1.5,2\n#2,2.5,3\n", asset="m").assets) == ["#1", "#2"]


@pytest.mark.parametrize(
    "odd", ["", "P0,7,1.5\n", "P0,7,n/a,\n", '"P,0",7,1.5,2\n', "\n", "P0,7,1,2,3\nP0,8,1\n"]
)
def test_the_parser_for_large_files_reads_as_the_other_does(read, monkeypatch, odd):
    lines = [f"P{n % 2},{n + 10},{n / 4},{'' if n % 5 else n}\n" for n in range(300)]
    text = "".join(["m,t,^a.*$,b\n", *lines[:200], odd, *lines[200:]])
    options = {"asset": "m", "time": "t", "sensors": ["^a.*$", "b"]}
    expected = read(text, **options)
    monkeypatch.setattr(body, "_LARGE_BYTES", 0)
    found = read(text, **options)
    pd.testing.assert_frame_equal(found.sensors, expected.sensors)
    assert (list(found.reasons), list(found.assets)) == (
        list(expected.reasons),
        list(expected.assets),
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_compiled_parser_rounds_as_python_does(seed):
    rng, (separator, mark), end = (
        np.random.default_rng(seed),
        [",.", ";,"][seed % 2],
        ["\n", "\r\n"][seed // 3],
    )
    numbers = rng.normal(size=3000) * 10.0 ** rng.integers(-3, 7, 3000)
    cells = [f"{x:.{rng.integers(9)}f}" if rng.random() < 0.9 else "" for x in numbers]
    quote = '"' * (seed > 1)
    text = end.join(
        f"{quote}Ü{n}{quote}{separator}{cell.replace('.', mark)}" for n, cell in enumerate(cells)
    )
    table = plain_csv.parse(pa.py_buffer(text.encode()), ["a", "b"], ["b"], separator + mark, 3000)
    np.testing.assert_array_equal(table["b"], [float(cell or "nan") for cell in cells])
    assert table["a"].to_pylist() == [f"Ü{n}" for n in range(3000)]


@pytest.mark.parametrize(
    "line",
    [
        "x,1e3",
        "x,-",
        "x,0.1234567890123456",
        "x,1,2",
        "x",
        "x,1\r",
        '"x,1',
        '"x""y",1',
        'x,"1"',
        '"x\ny",1',
    ],
)
def test_the_compiled_parser_leaves_any_other_line_to_arrow(line):
    assert (
        plain_csv.parse(pa.py_buffer(f"x,1\n{line}".encode()), ["a", "b"], ["b"], ",.", 9) is None
    )


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return pump_fleet(3, 400, 0).drop(columns="fault").astype({"pump": str})


def test_units_stand_beside_the_readings_and_must_not_change(fleet):
    monitor = wearsift.Monitor(asset="pump", time="timestamp")
    monitor.fit(fleet.assign(vibration=fleet["vibration"].map("{} mm/s".format)))
    found = monitor.score(fleet.assign(vibration=(fleet["vibration"] + 9).map("{} mm/s".format)))
    assert set(found.events["reading_unit"]) == {"mm/s"}
    assert (found.scores["reading_unit"] == "mm/s").equals(found.scores["sensor_1"] == "vibration")
    with pytest.raises(InputError, match="'vibration' is in in/s, and was in mm/s"):
        monitor.score(fleet.assign(vibration=fleet["vibration"].map("{} in/s".format)))


def save_long(fleet):
    rows = fleet.melt(["timestamp", "pump"], value_name="Value")
    rows = rows.assign(Tagname="Site/" + rows["pump"] + "/" + rows["variable"], Quality="Good")
    rows[["Tagname", "timestamp", "Value", "Quality"]].to_csv("a b.csv", index=False)
    return "a b.csv"


def save_files(name):
    def save(fleet):
        for (pump, day), rows in fleet.groupby(
            ["pump", fleet["timestamp"].dt.strftime("%Y-%m-%d") < "2026-01-09"]
        ):
            for sensor in rows.columns.drop(["timestamp", "pump"]) if "sensor" in name else [None]:
                path = Path("old", name.format(pump=pump, sensor=sensor, day=f"2026-01-0{day + 1}"))
                path.parent.mkdir(parents=True, exist_ok=True)
                own = rows[["timestamp", sensor]] if sensor else rows.drop(columns="pump")
                own.to_csv(path, index=False, mode="a", header=not path.exists())
        return "old"

    return save


def save_two_columns(fleet):
    times = fleet.pop("timestamp").dt
    fleet.assign(Date=times.strftime("%d.%m.%Y"), Clock=times.strftime("%H:%M")).to_csv(
        "t.csv", index=False
    )
    return "t.csv"


@pytest.mark.parametrize(
    "save",
    [
        save_long,
        save_two_columns,
        *map(
            save_files,
            ["{pump}.csv", "{pump}/{sensor}.csv", "{pump}/{day}.csv", "{pump}_{day}.csv"],
        ),
    ],
)
def test_the_command_that_inspect_suggests_reads_the_fleet(fleet, capsys, save):
    path = save(fleet)
    assert main(["inspect", path]) == 0
    assert main(shlex.split(capsys.readouterr().out.splitlines()[-1])[1:]) == 0
    monitor = wearsift.Monitor.load("plant.model")
    assert (monitor.assets_, len(monitor.detector.sensors_)) == (["P-01", "P-02", "P-03"], 7)
    assert main(["score", "plant.model", path, "-o", "scores.csv"]) == 0
    assert pd.read_csv("scores.csv")["score"].count() == 1200


def test_fit_on_a_long_export_names_the_command_to_run(fleet, capsys):
    assert main(["fit", save_long(fleet), "--conditions", "load", "-o", "m"]) == 1
    assert main(shlex.split(capsys.readouterr().err.partition("Run: wearsift")[2])) == 0
    assert wearsift.Monitor.load("m").options.tag_pattern == "*/{asset}/{sensor}"


def test_inspect_counts_gaps_and_missing_frozen_and_coded_readings(fleet, capsys):
    hour = fleet.groupby("pump").cumcount()
    fleet.loc[hour < 40, "flow"] = np.nan
    fleet.loc[hour % 20 == 0, "current"] = -9999
    fleet.loc[(hour >= 100) & (fleet["pump"] == "P-01"), "pressure"] = 3.3
    fleet[(fleet["pump"] != "P-02") | ~hour.between(201, 211)].to_csv("t.csv", index=False)
    assert main(["inspect", "t.csv"]) == 0
    lines = {line.split()[0]: line.split() for line in capsys.readouterr().out.splitlines() if line}
    assert lines["Step"] == ["Step", "1h"]
    assert lines["P-02"][-4:] == ["389", "1", "12", "hours"]
    shares = {
        name: [float(x[:-1]) for x in lines[name][1:]] for name in ("flow", "pressure", "current")
    }
    np.testing.assert_allclose(list(shares.values()), [[10, 0, 0], [0, 25, 0], [0, 0, 5]], atol=1.5)


@pytest.mark.parametrize("order", [["Zeit"], ["Punkt", "Zeit"]])
def test_a_long_export_is_known_by_its_numbers_whatever_its_names(order):
    rng = np.random.default_rng(0)
    times = pd.date_range("2026-03-14", periods=300, freq="20s")
    rows = pd.DataFrame({"Punkt": ["T1", "P1", "F1"] * 100, "Zeit": times})
    rows["Messung"] = np.tile([60, 4, 200], 100) + rng.normal(size=300)
    with pytest.raises(InputError, match=r"--tag 'Punkt'.*--value 'Messung'"):
        read_table(rows.sort_values(order), time="Zeit")


@pytest.mark.parametrize(
    "columns",
    [
        {"state": np.repeat(["idle", "full", "idle"], 20), "value": np.repeat([1.5, 9.5, 1.5], 20)},
        {"name": ["Feed pump", "Spare pump"] * 30, "pump": ["a", "b"] * 30, "value": 1.5},
        {"tag": [[1], [2]] * 30, "value": 1.5},
        {"channel": ["a", "b"] * 30, "value": 1.5, "pressure": 2.5},
    ],
)
def test_a_wide_table_with_a_column_of_words_is_not_taken_for_a_long_one(columns):
    rows = pd.DataFrame(columns | {"t": pd.date_range("2026-03-14", periods=60, freq="min")})
    assert len(read_table(rows, time="t", asset="pump" if "pump" in rows else None)) == 60


def test_a_log_of_events_is_refused_as_one(read):
    text = "turbine,code,time_on,time_off,text\n" + rows("21,9{n},{t},{t:%F} 11:0{n}:00,stop")
    with pytest.raises(InputError, match="a log of events, not of sensors"):
        read(text, asset="turbine", time="time_on")
