from io import BytesIO

import pandas as pd
import pytest

from wearsift import InputError
from wearsift.monitoring.maintenance import Log
from wearsift.tables import TableOptions

CLEAN = """asset,start,end,kind,note
P-01,2026-03-14 08:30,2026-03-15 16:00,fault,"leak, großes"
P-02,2026-04-02 10:00,,repair,
"""
TYPED = {
    "clean": CLEAN.encode(),
    "spreadsheet": (
        "Wartung 2026;;;;\r\n;;;;\r\nAsset;Start;End;Kind;Note\r\n"
        "p-01 ;14.03.2026 08:30;15.03.2026 16:00;;leak, großes\r\n;;;;\r\n"
        "P-02;02.04.2026 10:00;;Repair\r\n"
    ).encode("cp1252"),
    "other names": (
        "From\tTo\tPump no.\tWhat\tComment\n"
        "3/14/2026 8:30 AM\t3/15/2026 4:00 PM\tP-01\tFAULT\tleak, großes\n"
        "4/2/2026 10:00 AM\t\tP-02\trepair\t\n"
    ).encode("utf-16"),
}


def moment(text):
    return pd.Timestamp(text).as_unit("us").value / 1000


def read(tmp_path, content, clock="local dates", name="log.csv", dialect=None, **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Log.read(path, TableOptions(**options), dialect or {}, clock, ["P-01", "P-02"])


def facts(log):
    return [(e.asset, e.kind, e.start, e.end, e.remark) for e in log.entries]


@pytest.mark.parametrize("form", [*TYPED, "workbook", "frame"])
def test_a_log_reads_the_same_however_it_was_typed(tmp_path, form):
    frame = pd.read_csv(BytesIO(CLEAN.encode()), parse_dates=["start", "end"])
    if form == "frame":
        log = Log.read(frame, TableOptions(), {}, "local dates", ["P-01", "P-02"])
    elif form == "workbook":
        frame.to_excel(book := BytesIO(), index=False, startrow=2, startcol=1)
        log = read(tmp_path, book.getvalue(), name="log.xlsx")
    else:
        log = read(tmp_path, TYPED[form])
    assert facts(log) == [
        ("P-01", "fault", moment("2026-03-14 08:30"), moment("2026-03-15 16:00"), "leak, großes"),
        ("P-02", "repair", moment("2026-04-02 10:00"), moment("2026-04-02 10:00"), ""),
    ]


def test_two_bare_columns_are_faults_of_every_machine(tmp_path):
    log = read(tmp_path, "2026-03-14T08:30:00.000000,2026-03-15T16:00:00.000000\n")
    assert facts(log) == [
        (None, "fault", moment("2026-03-14 08:30"), moment("2026-03-15 16:00"), "")
    ]
    assert log.of("P-02") == log.entries


@pytest.mark.parametrize("content", ["", "asset,start,end,kind\n", "start;end\n;\n"])
def test_a_new_log_may_be_empty(tmp_path, content):
    assert read(tmp_path, content).entries == []


def test_a_date_alone_is_a_whole_day_and_an_open_fault_lasts_until_its_repair(tmp_path):
    rows = "P-01,2026-03-14,2026-03-14,normal\nP-01,2026-03-20,,\nP-01,2026-03-28,,repair\n"
    log = read(tmp_path, f"asset,start,end,kind\n{rows}P-02,2026-03-20,,fault\n")
    ends = [moment("2026-03-15"), moment("2026-03-29"), moment("2026-03-29"), float("inf")]
    assert [entry.until for entry in log.entries] == ends


def test_local_times_and_doubtful_dates_follow_the_readings(tmp_path):
    content, zoned = "start,end\n01/07/2026,02/07/2026\n", "dates with a time zone"
    log = read(tmp_path, content, zoned, dialect={"date_order": "dmy"}, timezone="Europe/Berlin")
    assert (log.entries[0].start, log.entries[0].until) == (
        moment("2026-06-30 22:00"),
        moment("2026-07-02 22:00"),
    )
    assert facts(read(tmp_path, "start,end\n100,250\n", "numbers")) == [
        (None, "fault", 100, 250, "")
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "P-01,2026-03-14,2026-03-13,",
            "row 2, of P-01: its end, 2026-03-13 00:00, is before its start",
        ),
        ("P-01,2026-03-14 10:00,2026-03-14 09:00,", "row 2, of P-01: its end"),
        ("P-01,2026-03-14,2026-03-15,repar", "row 2: unknown kind 'repar'; did you mean 'repair'"),
        ("P-01,2026-03-14,,\n\n,2026-03-14,,normal", "row 4: it names no machine"),
        ("P-01,,2026-03-15,", "row 2: it has no start"),
        ("P-01,2026-03-14,,\nP-01,2026-03-14,soon,", "row 3: 'soon' is not a date"),
        ("P-01,03/04/2026,05/04/2026,", "ambiguous"),
        ("P-01,2026-03-14T10:00Z,,", "--timezone"),
        ("P-01,17,19,", "17 does not suit the rows' times"),
    ],
)
def test_a_wrong_entry_is_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=f"log.csv: .*{message}"):
        read(tmp_path, f"asset,start,end,kind\n{rows}\n")


def test_a_table_that_is_no_log_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs the columns start and end"):
        read(tmp_path, "P-01,2026-03-14,2026-03-15\n")
