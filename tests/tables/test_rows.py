"""Each row is read rightly, or is reported, and harms no other."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from wearsift import InputError
from wearsift.tables import read_table

FIT = {"asset": "p", "time": "t"}
SCORE = FIT | {"sensors": ["a", "b"]}


def lines(count=40):
    times = pd.date_range("2026-03-20", periods=count, freq="h")
    return [f"P{row % 2},{time},{row}.5,{row + 40}.125" for row, time in enumerate(times)]


def text(rows, header="p,t,a,b"):
    return "\n".join([header, *rows]) + "\n"


def unused(table):
    assert sorted(table.order) == np.flatnonzero(table.reasons == "").tolist()
    return {row: reason for row, reason in enumerate(table.reasons) if reason}


@pytest.mark.parametrize("places", [[0], [150], [298], [150, 160], [150, 151]], ids=str)
@pytest.mark.parametrize("form", ["{},{}", "{1},{0}"])
def test_a_stray_quote_swallows_no_row(read, places, form):
    rows = [form.format(r, '"check seal' * (i in places)) for i, r in enumerate(lines(300))]
    table = read(text(rows, form.format("p,t,a,b", "comment")), **FIT)
    assert table.sensors["a"].tolist() == [row + 0.5 for row in range(300)]
    assert f"stray quote in line {places[0] + 2}" in table.notes[0]


def test_quotes_that_are_closed_or_open_nothing_are_no_damage(read):
    comments = ['"seal, ""worn""\nand, again"', '3" pipe', *[""] * 38]
    table = read(text(map("{},{}".format, lines(), comments), "p,t,a,b,comment"), **FIT)
    assert (len(table), table.notes) == (40, [])


@pytest.mark.parametrize("lost", [2, 3, 4, 5, 6, 7, 9, 15, 30])
def test_a_cut_last_line_is_not_used(read, lost):
    cut = text(lines())[:-lost]
    assert unused(table := read(cut, **SCORE)) == {39: "cut off"}
    assert table.assets[39] == "P1" and table.notes[0].endswith("row 40: cut off")
    assert read(cut, **FIT).dropped == {"cut off": 1}


def test_a_cut_last_line_does_not_choose_the_separator(read):
    rows = text(lines()).replace(",", "\t").replace(".", ",") + "P,"
    assert unused(read(rows, **SCORE)) == {40: "cut off"}


def test_a_whole_last_line_needs_no_line_end(read):
    assert read(text(lines())[:-1], **SCORE).sensors["b"][39] == 79.125


@pytest.mark.parametrize(
    ("line", "reason", "message"),
    [
        (",2026-04-01 00:00:00,1.5,2.5", "no asset", "no 'p', the first being row 6: fill"),
        ("P1,,1.5,2.5", "no time", "no 't', the first being row 6: fill"),
        ("P1,2026-02-31 00:00:00,1.5,2.5", "impossible time", "row 6: '2026-02-31.* not a date"),
        ("P1,9999-12-31 23:59:00,1.5,2.5", "impossible time", "row 6: '9999-12-31.* not a date"),
        ("P1,2-04-01 00:00:00,1.5,2.5", "impossible time", "ambiguous"),
        ("P1,2026-04-01 00:00:00,1.", "wrong number of fields", "row 6 .* has 3 fields"),
        ("P0,2026-03-20 00:00:00,1.5,2.5", "duplicate", "row 1 and row 6 have the same"),
    ],
)
def test_a_bad_row_stops_a_fit_and_only_itself_from_being_scored(read, line, reason, message):
    rows = lines()
    rows[5] = line
    table, clean = read(text(rows), **SCORE), read(text(lines()), **SCORE)
    assert unused(table) == {5: reason}
    assert table.order.tolist() == [row for row in clean.order if row != 5]
    assert table.sensors.drop(5).equals(clean.sensors.drop(5))
    assert table.time.drop(5).equals(clean.time.drop(5))
    with pytest.raises(InputError, match=message) as refusal:
        read(text(rows), **FIT)
    assert not any(lossy in str(refusal.value) for lossy in ("--drop", "first, last"))


def test_whole_numbers_stay_whole_beside_a_missing_time(read):
    rows = "t,a\n2,1.5\n,2.5\n1,3.5\n"
    assert list(map(str, read(rows, time="t", sensors=["a"]).time)) == ["2", "<NA>", "1"]
    assert read(rows, time="t", drop_incomplete=True).time.dtype == np.int64


def test_copies_and_remarks_need_no_option(read):
    rows = [*lines(), "p,t,a,b", *lines()[-3:], "Exported by Ann,,,", "(43 rows affected)"]
    table = read(text(rows), **FIT)
    assert table.sensors.equals(read(text(lines()), **FIT).sensors)
    assert table.dropped == {"not a row": 1, "no time": 1, "duplicate": 3}
    assert list(table.assets.categories) == ["P0", "P1"]


@pytest.mark.parametrize("scoring", [{}, {"sensors": ["a"]}])
def test_several_machines_are_not_taken_for_duplicates(read, tmp_path, scoring):
    for pump in range(3):
        (tmp_path / f"{pump}.csv").write_text(f"t,a\n1,{pump}.5\n2,{pump}.5\n")
    with pytest.raises(InputError, match=r"each file is one machine.*--asset") as in_files:
        read_table(sorted(tmp_path.iterdir()), time="t", **scoring)
    with pytest.raises(InputError, match=r"--asset.*tells the machines apart") as in_one:
        read("t,a\n1,0.5\n1,1.5\n2,0.5\n2,1.5\n", time="t", **scoring)
    assert "--duplicates" not in f"{in_files.value} {in_one.value}"


def test_merged_cells_hold_for_each_of_their_rows(read, tmp_path):
    book = Workbook()
    for row in [[], ["p", "t", "a"], ["A", 1, 0.5], ["B", 1, 1.5], ["B", 2, 2.5], ["C", 2, 3.5]]:
        book.active.append([None, *row])
    book.active.merge_cells("B4:B5")
    book.active.merge_cells("C3:C4")
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx", **FIT)
    assert (list(table.assets), list(table.time)) == (list("ABBC"), [1, 1, 2, 2])
    exported = read("p,t,a\nA,1,0.5\n,2,0.5\nB,1,0.5\n,2,0.5\n,3,0.5\n", **FIT)
    assert list(exported.assets) == list("AABBB") and "empty cells below" in exported.notes[0]
    with pytest.raises(InputError, match="no 'p'"):
        read("p,t,a\nA,1,0.5\nB,1,0.5\n,2,0.5\n,2,0.5\n,3,0.5\n", **FIT)


@pytest.mark.parametrize("seed", range(25))
def test_rows_read_and_rows_reported_are_the_rows_of_the_file(read, seed):
    rng = np.random.default_rng(seed)
    whole = [f"{line},ok" for line in lines(int(rng.integers(30, 200)))]
    harms = [
        lambda line: line.replace(",ok", ',"check seal'),
        lambda line: line.replace(",ok", ',"two\nlines"'),
        lambda line: line[2:],
        lambda line: line.replace("-03-", "-13-"),
        lambda line: f"{line[:2]},{line[22:]}",
        lambda line: "see the logbook",
        lambda line: whole[0],
    ]
    rows, harmed = list(whole), rng.choice(range(1, len(whole)), 6, replace=False)
    for row in harmed:
        rows[row] = harms[rng.integers(len(harms))](rows[row])
    file = text(rows, "p,t,a,b,c").replace("\n", rng.choice(["\n", "\r\n", "\n\n"])).rstrip()
    file = file[: len(file) - rng.choice([0, 7])]
    sound = {row + 0.5 for row in range(len(rows) - 1) if row not in harmed}

    scored, fitted = read(file, **SCORE), read(file, **FIT, drop_incomplete=True)
    assert len(scored.order) + len(unused(scored)) == len(rows)
    assert len(fitted.order) + sum(fitted.dropped.values()) == len(rows)
    for table in (scored, fitted):
        assert sound <= set(table.sensors["a"][table.order])
        counts = [int(note.split()[2]) for note in table.notes if note.startswith("left out")]
        assert len(table.order) + sum(counts) == len(rows)
