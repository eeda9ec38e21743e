"""Files that are read for scoring, with what the history showed."""

import numpy as np
import pandas as pd
import pytest

from wearsift import InputError
from wearsift.tables import read_table


def dates(read, *cells, **options):
    text = "t;a\n" + "".join(f"{cell};0.5\n" for cell in cells)
    return read(text, time="t", sensors=["a"], **options)


@pytest.mark.parametrize(
    "history", ["a;b\n1.483;0,5\n", 'a,b\n1.483,"0,5"\n', "a\tb\n1.483\t0,5\n"]
)
def test_the_historys_decimal_mark_settles_a_doubt(read, tmp_path, history):
    fitted = read(history, name="history.csv")
    later = read(history.replace("0,5", "1"), sensors=["a"], dialect=fitted.dialect)
    assert later.sensors["a"][0] == fitted.sensors["a"][0] == 1483
    together = read_table([tmp_path / "plant.csv", tmp_path / "history.csv"])
    assert together.sensors["a"].tolist() == [1483, 1483]


def test_a_file_that_shows_another_decimal_mark_is_believed(read):
    comma, point = read("a;b\n1.483;0,5\n").dialect, read("a,b\n1.483,0.5\n").dialect
    assert read("a;b\n1.483;0.5\n", dialect=comma).sensors["a"][0] == 1.483
    assert read("a;b\n1,483;2\n", dialect=point).sensors["a"][0] == 1.483


def test_the_data_overrides_no_option(read):
    with pytest.raises(InputError, match=r"column 'a'.*'0\.5' does not fit --decimal ,"):
        read("a;b\n1.483;1\n0.5;1\n", decimal=",")
    with pytest.raises(InputError, match="'04/13/2026' does not fit --date-order dmy"):
        dates(read, "04/12/2026", "04/13/2026", date_order="dmy")


def test_the_historys_date_order_yields_to_a_changed_export_and_not_to_a_slip(read):
    dialect = dates(read, "25/03/2026").dialect
    assert dates(read, "04/12/2026", dialect=dialect).time[0].month == 12
    changed = dates(read, "04/12/2026", "04/13/2026", dialect=dialect)
    assert changed.time[0].month == 4 and "read as mdy" in changed.notes[0]
    slip = dates(read, "03/04/2026", "04/04/2026", "03/25/2026", dialect=dialect)
    assert list(slip.reasons) == ["", "", "impossible time"] and slip.time[0].month == 4
    with pytest.raises(InputError, match="no one order"):
        dates(read, "25/03/2026", "03/26/2026", "03/27/2026", dialect=dialect)


def test_an_impossible_day_is_not_taken_for_a_year(read):
    table = dates(read, *[f"{day}/02/26" for day in (*range(10, 29), 31)])
    assert table.date_order == "dmy" and table.reasons[-1] == "impossible time"


def test_removed_and_new_tags_are_named(read):
    text = "a,new,spare,old,batch_id,site\n1.5,2.5,3.5,4.5,7,north\n"
    table = read(text, sensors=["gone", "a"], ignore=["spare"], left_out={"OLD": "it is empty"})
    assert np.array_equal(table.sensors, [[np.nan, 1.5]], equal_nan=True)
    assert table.absent == ["gone"]
    assert [note.rpartition(": ")[2] for note in table.notes] == ["gone", "new"]
    with pytest.raises(InputError, match=r"plant\.csv: it has none of the model's sensors, gone"):
        read(text, sensors=["gone", "a"], conditions=["a"])


def test_a_tag_that_one_file_lacks_is_missing_in_its_rows(read, tmp_path):
    read("a,b\n1.5,2.5\n", name="1.csv"), read("a,c\n3.5,x\n", name="2.csv")
    table = read_table(sorted(tmp_path.iterdir()), sensors=["a", "b"])
    assert table.sensors["b"].isna().tolist() == [False, True]
    assert table.absent == [] and "2.csv lacks 1" in table.notes[0]


def test_condition_words_that_the_history_lacks_are_missing(read):
    model = {"conditions": ["mode"], "sensors": ["a", "mode=high", "mode=low"]}
    table = read("mode,a\nHI,1.5\nLow,2.5\n", **model)
    assert np.array_equal(table.sensors, [[1.5, np.nan, np.nan], [2.5, 0, 1]], equal_nan=True)
    assert "mode: 1 row(s) say 'HI'" in table.notes[0]
    assert read("a,b\n1.5,x\n", **model).absent == ["mode"]


def test_an_infinite_number_is_one_more_unknown_word():
    frame = pd.DataFrame({"mode": [np.inf], "a": 1.5})
    assert "'inf'" in read_table(frame, conditions=["mode"], sensors=["a", "mode=low"]).notes[0]


def test_missing_cells_are_named_with_their_machine(read):
    table = read("p,a,b\nP1,1.5,\nP2,,\nP2,2.5,\n,,1.5\n", asset="p", sensors=["a", "b"])
    assert table.notes[-1] == "4 missing cell(s): b 3 (P2: 2, P1: 1), a 1 (P2: 1)"
