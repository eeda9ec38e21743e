import gzip
import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from wearsift import InputError
from wearsift.tables import read_table, sources
from wearsift.tables.options import MAX_COLUMNS
from wearsift.tables.sheet import Sheet, joined


def column(read, *cells, **options):
    return read("a\tb\n" + "".join(f"{cell}\t0\n" for cell in cells), **options).sensors["a"]


def times(read, *cells, **options):
    text = "t;a\n" + "".join(f"{cell};0.5\n" for cell in cells)
    return [str(time) for time in read(text, time="t", **options).time]


def test_a_late_fraction_is_not_rounded(read):
    assert column(read, *["0"] * 50_000, "0.4").iloc[-1] == 0.4


@pytest.mark.parametrize("word", ["NA", "#N/A", "Bad", "Comm Fail", "inf", "#DIV/0!"])
def test_a_late_word_is_a_missing_cell_and_is_counted(read, word):
    table = read("a,b\n" + "1.5,2\n" * 30_000 + f"{word},2\n")
    assert np.array_equal(table.sensors["a"][-2:], [1.5, np.nan], equal_nan=True)
    assert table.notes[0] == "1 missing cell(s): a 1"


def test_a_sensor_that_was_mostly_down_is_still_a_sensor(read):
    assert column(read, *["Comm Fail"] * 300, *["2.5"] * 100).count() == 100


@pytest.mark.parametrize(
    "text",
    [
        "Pump report,,\n,,\na,b,c\n1.5,2,3\n,,\n4,5,6.5\n,,\n",
        "Site: North\nExported,2026-01-01\n\na,b,c\n1.5,2,3\n4,5,6.5",
        "a,b,c\nbar,m/s2,1/min\n1.5,2,3\n4,5,6.5\n",
        "a,b,c\n1.5,2,3,\n   \n4,5,6.5,\n",
        "a,b,c,\r1.5,2,3,\r4,5,6.5,\r",
        'sep=;\n"a";"b";"c"\n"1,5";"2";"3"\n"4";"5";"6,5"\n',
        'a,b,c\n"1,5",2,3\n4,5,"6,5"\n',
        "a|b|c\n1.5|2|3\n4|5|6.5\nTotal|7|9.5\n",
        "a b c\n1.5 2 3\n4 5 6.5\n",
        "  a    b    c\n1.5    2    3  \n  4    5  6.5\n",
        "               t   a b   c\n2026-01-01 00:00 1.5 2   3\n2026-01-01 01:00   4 5 6.5\n",
        "the site   a    b  c\nfar north  1.5  2  3\nsouth      4    5  6.5\n",
    ],
)
def test_layouts(read, text):
    assert read(text).sensors.to_dict("list") == {"a": [1.5, 4], "b": [2, 5], "c": [3, 6.5]}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "-0,25", "1,5E-3"], [1.5, -0.25, 0.0015]),
        (["1.234,5", "1.200"], [1234.5, 1200]),
        (["1,234.5", "1,200"], [1234.5, 1200]),
        (["1\xa0234,5", "7"], [1234.5, 7]),
        (["−1.5", "(2.5)", "3.5-", "１２"], [-1.5, -2.5, -3.5, 12]),
        (["1.234", "2.345"], [1.234, 2.345]),
        ([*["7"] * 200, "0,5"], [*[7] * 200, 0.5]),
        (["ON", "off", "True"], [1, 0, 1]),
    ],
)
def test_numbers(read, cells, values):
    assert column(read, *cells).tolist() == values


def test_other_columns_settle_a_doubtful_number(read):
    assert read("a;b\n1.200;0,5\n950;1,5\n").sensors["a"].tolist() == [1200, 950]
    assert read("a;b\n12,125;20,500\n").sensors["a"].tolist() == [12.125]


def test_a_doubtful_comma_asks_for_the_decimal_mark(read):
    with pytest.raises(InputError, match=r"column 'a'.*'1,200'.*--decimal"):
        column(read, "1,200", "950")
    assert column(read, "1,200", decimal=".")[0] == 1200
    assert column(read, "1,200", decimal=",")[0] == 1.2


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8-sig"])
def test_encodings(read, encoding):
    table = read("Öl °C\tµm\n1.5\t2\n2.5\t3\n", saved_as=encoding)
    assert list(table.sensors) == ["Öl °C", "µm"]


def test_a_byte_order_mark_is_in_no_name(read):
    assert list(read("a,b\n1.5,2\n", saved_as="utf-8-sig", encoding="utf-8").sensors) == ["a", "b"]


def test_a_single_space_may_enclose_an_empty_cell(read):
    assert read("a b c\n1.5  3\n4 5 6.5\n").sensors["c"].tolist() == [3, 6.5]


def test_a_late_accent_and_a_named_code_page(read):
    late = read("p,a\n" + "x,1.5\n" * 60_000 + "Süd,2\n", saved_as="cp1252", asset="p")
    assert late.assets[-1] == "Süd"
    assert "ток" in read("ток,b\n1.5,2\n", saved_as="cp1251", encoding="cp1251").sensors


def test_a_file_name_is_no_pattern(read):
    read("a,b\n1,1\n", name="a1.csv")
    assert read("a,b\n2,2\n", name="a[1].csv").sensors["a"][0] == 2


@pytest.mark.parametrize(
    "written",
    [
        "25/03/2026 14:05",
        "3/25/2026 2:05:00 PM",
        "25.03.26 14:05",
        "2026/03/25 14:05",
        "2026-03-25T14:05:00",
        "25 Mar 2026 14:05",
        "25-Mar-26 14:05:00",
        "March 25, 2026 2:05 PM",
        "20260325T140500",
    ],
)
def test_date_spellings(read, written):
    assert times(read, written) == ["2026-03-25 14:05:00"]


@pytest.mark.parametrize("dates", [["03/04/26", "04/04/26"], ["03/04/2026", "03/05/2026"]])
def test_ambiguous_dates_name_the_option(read, dates):
    with pytest.raises(InputError, match=r"column 't'.*ambiguous.*--date-order dmy or mdy"):
        times(read, *dates)
    assert times(read, *dates, date_order="dmy")[0] == "2026-04-03 00:00:00"
    assert times(read, *dates, date_order="mdy")[0] == "2026-03-04 00:00:00"


def test_one_date_settles_the_others(read, tmp_path):
    assert times(read, "03/04/26", "25/04/26")[0] == "2026-04-03 00:00:00"
    (tmp_path / "earlier.csv").write_text("t;a\n03/04/2026;1.5\n")
    times(read, "04/25/2026")
    both = read_table([tmp_path / "earlier.csv", tmp_path / "plant.csv"], time="t")
    assert str(both.time[0]) == "2026-03-04 00:00:00"


def test_time_zones(read):
    written = ["2026-03-25T15:00:00+01:00", "2026-03-25 15:00Z", "25/03/2026 11:00 EST"]
    assert times(read, *written) == [f"2026-03-25 {hour}:00:00+00:00" for hour in (14, 15, 16)]
    mixed = ["2026-03-25 15:00Z", "2026-03-25 15:00"]
    with pytest.raises(InputError, match="--timezone"):
        times(read, *mixed)
    assert times(read, *mixed, timezone="Europe/Berlin")[1] == "2026-03-25 14:00:00+00:00"
    clocks_go_back = times(read, *["2026-10-25 02:30"] * 2, timezone="Europe/Berlin")
    assert clocks_go_back == ["2026-10-25 00:30:00+00:00", "2026-10-25 01:30:00+00:00"]


@pytest.mark.parametrize("zone", [" GMT+1", " UTC+01:00", " GMT+0100 (CET)", "+1", " cet"])
@pytest.mark.parametrize("date", ["2026-03-25", "25 Mar 2026"])
def test_an_offset_is_applied_once(read, date, zone):
    for option in ({}, {"timezone": "Europe/Berlin"}):
        assert times(read, f"{date} 15:00{zone}", **option) == ["2026-03-25 14:00:00+00:00"]


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("split", [1, 2, 3, 4, 5])
def test_the_hour_that_repeats_in_files_of_either_order(read, tmp_path, step, split):
    true = pd.date_range("2026-10-24 23:30", periods=6, freq="30min", tz="UTC")
    local = true.tz_convert("Europe/Berlin").strftime("%Y-%m-%d %H:%M")
    rows = [f"{pump},{time},{row}.5\n" for row, time in enumerate(local) for pump in "AB"]
    options = {"asset": "p", "time": "t", "timezone": "Europe/Berlin"}
    tables = [
        read("p,t,a\n" + "".join(part[::step]), name=f"{name}.csv", **options)
        for name, part in enumerate((rows[: 2 * split], rows[2 * split :]))
    ]
    for table in (*tables, read_table(sorted(tmp_path.iterdir())[::step], **options)):
        assert list(table.time) == list(true[table.sensors["a"].astype(int)])


def test_an_hour_that_nothing_places_or_that_is_skipped_is_reported(read):
    berlin = {"time": "t", "timezone": "Europe/Berlin", "sensors": ["a"]}
    assert "occurs twice" in read("t,a\n2026-10-25 02:30,1.5\n", **berlin).notes[0]
    spring = read("t,a\n2026-03-29 02:30,1.5\n2026-03-29 03:30,1.5\n", **berlin)
    assert list(spring.reasons) == ["impossible time", ""]


def test_zoned_times_need_no_zone_database_in_arrow():
    zoned = pa.table({"t": pa.array([0], pa.timestamp("s", "Not/InTheDatabase"))})
    sheets = [Sheet("zoned", zoned), Sheet("text", pa.table({"t": ["1970-01-02 00:00Z"]}))]
    assert joined(sheets, "t")[0].as_py() == "1970-01-01 00:00:00Z"


@pytest.mark.parametrize(
    "cell", ["1 days 06:00:00", "1 day, 6:00:00", "30:00", "P1DT6H", "30 h", pd.Timedelta("30h")]
)
def test_a_duration_is_a_time_in_seconds(cell):
    assert read_table(pd.DataFrame({"t": [cell], "a": 1.5}), time="t").time[0] == 108_000


def test_time_as_a_number_sorts_as_one(read):
    assert read("t,a\n10,1.5\n9,1.5\n100,1.5\n", time="t").order.tolist() == [1, 0, 2]
    assert times(read, "0,5", "1,5") == ["0.5", "1.5"]
    assert times(read, "00:01:30") == ["90.0"]


def test_duplicates(read):
    text = "p,t,a\nA,1,0.1\nB,1,0.2\nA,1,0.3\n"
    with pytest.raises(InputError, match=r"row 1 and row 3 .*'A'.*--duplicates all"):
        read(text, asset="p", time="t")
    for choice, kept in {"first": [0.1, 0.2], "last": [0.2, 0.3], "all": [0.1, 0.2, 0.3]}.items():
        table = read(text, asset="p", time="t", duplicates=choice)
        assert table.sensors["a"].tolist() == kept
        assert list(table.assets[table.order]) == sorted(table.assets)


def test_rows_with_no_time(read):
    text = "t,a\n2026-01-02,0.1\nNA,0.2\n2026-01-01,0.3\n"
    with pytest.raises(InputError, match=r"no 't'.*row 2"):
        read(text, time="t")
    table = read(text, time="t", drop_incomplete=True)
    assert table.sensors["a"][table.order].tolist() == [0.3, 0.1]


def test_asset_names_stay_text(read):
    table = read("p,a\n007,1.5\n7,1.5\n NA ,1.5\n1.10,1.5\nP\xa01,1.5\n", asset="P")
    assert list(table.assets) == ["007", "7", "NA", "1.10", "P 1"]


@pytest.mark.parametrize("pair", ["1 0", "1.0 0.0", "TRUE false", "Yes no", "pos neg", "fault OK"])
def test_labels(read, pair):
    fault, normal = pair.split()
    table = read(f"y,a\n{normal},1.5\n{fault},1.5\n,1.5\n", label="y")
    assert table.labels.tolist() == [0, 1, 0]


def test_labels_of_unknown_meaning(read):
    with pytest.raises(InputError, match=r"-1, 1.*--fault-labels"):
        read("y,a\n1,1.5\n-1,1.5\n", label="y")
    assert read("y,a\n1,1.5\n-1,1.5\n", label="y", fault_labels=[-1]).labels.tolist() == [0, 1]


@pytest.mark.parametrize("labels", [[1, -1], [1.0, -1.0], ["+1", "-1"], [0, -1]])
def test_labels_of_minus_one_are_not_guessed_in_a_frame(labels):
    with pytest.raises(InputError, match="--fault-labels"):
        read_table(pd.DataFrame({"y": labels, "a": 1.5}), label="y")


def test_a_label_that_was_not_named_is_no_sensor(read):
    text = "anomaly,is_Fault,fault current,valve open\n0,1,0.5,1\n1,-1,0.25,0\n"
    assert list(read(text).sensors) == ["fault current", "valve open"]
    assert "--label" in read(text).left_out["anomaly"]
    assert "anomaly" in read(text, include=["anomaly"]).sensors


def test_a_pandas_index_is_no_sensor_and_may_be_the_time(tmp_path):
    frame, path = pd.DataFrame({"a": [1.5, 2.5, 3.5]}, index=[3, 8, 4]), tmp_path / "a.parquet"
    frame.to_parquet(path)
    assert list(read_table(path).sensors) == ["a"]
    frame.rename_axis("t").to_parquet(path)
    assert read_table(path, time="t").order.tolist() == [0, 2, 1]


def test_ids_and_clocks_are_left_out_and_wear_is_not():
    rng, row = np.random.default_rng(0), np.arange(200)
    others = {
        "Unnamed: 0": row,
        "n": row + 1000,
        "batchId": rng.integers(9, size=200),
        "cycle": row % 50,
        "engine hours": row * 0.25,
        "logged": np.where(row < 199, 1.8e9 + 60 * row, np.nan),
        "stamp": pd.date_range("2026", periods=200),
        "site": "north",
        "spare": np.nan,
    }
    sensors = {
        "wear": row * 0.01,
        "particles": np.cumsum(rng.integers(1, 5, 200)),
        "valve close time": 2 + row * 0.01,
        "cycle time": rng.normal(30, 1, 200),
        "health index": 100 - row // 4,
        "motor id": rng.normal(size=200),
        "pump running": row % 2,
        "setpoint": 5.0,
    }
    frame = pd.DataFrame(others | sensors)
    table = read_table(frame)
    assert (list(table.sensors), list(table.left_out)) == (list(sensors), list(others))
    assert "n" in read_table(frame, include=["n"]).sensors


def test_a_condition_in_words(read):
    table = read("mode,a\nHigh,1.5\nlow,2.5\nhigh,3.5\n", conditions=["mode"])
    assert table.conditions == ["mode=high", "mode=low"]
    assert table.sensors["mode=high"].tolist() == [1, 0, 1]
    later = read("A,MODE\n1.5,low\n", conditions=["mode"], sensors=list(table.sensors))
    assert later.sensors.to_dict("list") == {"mode=high": [0], "mode=low": [1], "a": [1.5]}


def test_files_of_several_formats_are_one_table(tmp_path):
    def day(number):
        time = pd.Timestamp(2026, 1, number, 6)
        return pd.DataFrame({"p": [7, 8], "t": time, "a": [number + 0.125, np.nan]})

    paths = [tmp_path / name for name in ("1.xlsx", "2.parquet", "3.csv.gz")]
    day(1).fillna({"a": -1}).replace(-1, "Bad").to_excel(paths[0], index=False, startrow=2)
    day(2).rename(columns=str.upper).to_parquet(paths[1])
    paths[2].write_bytes(gzip.compress(day(3).iloc[:, ::-1].to_csv(index=False).encode()))
    table = read_table(paths, asset="p", time="t")
    assert list(table.assets) == ["7", "8"] * 3
    assert table.time.dt.day.tolist() == [1, 1, 2, 2, 3, 3]
    assert table.sensors["a"].dropna().tolist() == [1.125, 2.125, 3.125]


def test_two_sheets_of_data_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, value in {"Notes": "text", "May": 0.5, "June": 1.5}.items():
            pd.DataFrame({"a": [value] * 3}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match=r"sheets May, June .*--sheet"):
        read_table(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx", sheet="June").sensors["a"][0] == 1.5


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_needs_no_choice(tmp_path, state):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, value in {"Data": 0.5, "Cache": 1.5}.items():
            pd.DataFrame({"a": [value] * 3}).to_excel(book, sheet_name=name, index=False)
        book.sheets["Cache"].sheet_state = state
    table = read_table(tmp_path / "book.xlsx")
    assert table.sensors["a"][0] == 0.5 and "hidden sheet(s) Cache" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        ("1.5,2.5\n3.5,4.5\n", {}, "no header"),
        ("a,A\n1,2\n", {}, "two columns are named"),
        ("a,b\n1,2\n3,4\n5\n", {}, "row 3 below the header has 1 fields"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", {}, "header has 2 fields"),
        ("a,b\nx,y\n", {}, "no column holds sensor readings; 'a'"),
        ("pump,b\n1,2\n", {"asset": "pumps"}, "'pumps' is missing; the nearest is 'pump'"),
        ("t,b\n2026-13-45,2\n", {"time": "t"}, "'2026-13-45' is not a date"),
        ("a,b\n2 to 3,2\n", {"sensors": ["a"]}, "column 'a': it holds text"),
        ("a," * MAX_COLUMNS + "a\n", {}, "past the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_file_and_the_cause(read, text, options, message):
    with pytest.raises(InputError, match=rf"plant\.csv.*{message}"):
        read(text, **options)


def test_the_size_limit_holds_for_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 1000))
    with pytest.raises(InputError, match="past the limit"):
        read_table(tmp_path / "big.csv.gz")


def test_a_packed_file_far_past_the_limit_is_refused_in_little_memory(tmp_path):
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(b"1.5,2.5\n" * (1 << 17)) * 6000)
    tracemalloc.start()
    with pytest.raises(InputError, match="past the limit"):
        read_table(tmp_path / "big.csv.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 << 20


@pytest.mark.parametrize("kind", [pa.string(), pa.binary()], ids=str)
def test_parquet_bytes_that_are_no_text_are_refused(tmp_path, kind):
    write_table(
        pa.table({"a": [1.5] * 2, "m": pa.array([b"\xff"] * 2).view(kind)}), tmp_path / "a.pq"
    )
    with pytest.raises(InputError, match=r"a\.pq.*UTF8"):
        read_table(tmp_path / "a.pq", conditions=["m"], sensors=["a", "m=low"])


def test_a_damaged_file_is_read_or_refused(tmp_path):
    rng = np.random.default_rng(0)
    whole = b'p;t;a;b\nA;25/03/2026 14:05;1,5;Bad\n"B";26/03/2026 14:05;2,5;3\n'
    read = 0
    for _ in range(60):
        data = bytearray(whole)
        data[rng.integers(len(data))] = rng.choice(list(b'\0\n\r";,./-9e \xff'))
        (tmp_path / "damaged.csv").write_bytes(data)
        with suppress(InputError):
            read += len(read_table(tmp_path / "damaged.csv", asset="p", time="t")) > 0
    assert 0 < read < 60
