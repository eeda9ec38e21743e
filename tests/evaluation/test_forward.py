import numpy as np
import pytest

from wearsift.errors import InputError, Undefined
from wearsift.evaluation.alarms import Tally
from wearsift.evaluation.forward import FaultSupply, Series, contaminated, middle
from wearsift.evaluation.measures import Measures
from wearsift.preprocessing.fleet import LATE


def marked(rows, *events):
    flags = np.zeros(rows, np.int8)
    for start, stop in events:
        flags[start:stop] = 1
    return flags


def numbered(labels, first=0, level=0.0):
    """The first column tells which row it is; the second is the asset's level."""
    numbers = first + np.arange(len(labels), dtype=float)
    return Series(np.c_[numbers, np.full(len(labels), level) + 5 * labels], labels, 60 * numbers)


@pytest.mark.parametrize(
    ("events", "cut"),
    [([], 50), ([(45, 70)], 45), ([(20, 55)], 55), ([(50, 60)], 50), ([(40, 50)], 50)],
)
def test_the_middle_moves_out_of_an_event(events, cut):
    assert middle(marked(100, *events)) == cut


@pytest.mark.parametrize("seed", range(40))
def test_a_share_is_reached_by_unbroken_pieces_and_every_join_is_a_gap(seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(600, size=rng.integers(6))
    own = numbered(marked(600, *((start, start + rng.integers(1, 60)) for start in starts)))
    supply = [10_000 * (n + 1) + np.c_[np.arange(70.0), np.zeros(70)] for n in range(20)]
    share = rng.choice([0, 0.02, 0.1, 0.4])
    made = contaminated(own, share, iter(supply), rng)

    assert made.labels.mean() == pytest.approx(share, rel=0.1)
    numbers = made.X[:, 0]
    np.testing.assert_array_equal(numbers[made.labels == 0], own.X[own.labels == 0, 0])
    assert (np.diff(numbers[numbers < 600]) > 0).all()
    if (numbers >= 600).any():  # only once its own faults are all used
        assert (numbers < 600).sum() == 600
    follows = np.diff(numbers, append=600) == 1
    steps = np.diff(made.times, append=60 * 600) / 60
    assert (steps[follows] == 1).all()
    assert (steps[~follows] > LATE).all()
    pieces = np.split(numbers, np.flatnonzero(~follows) + 1)
    outside = [piece for piece in pieces if len(piece) and piece[0] >= 600]
    assert len({piece[0] // 10_000 for piece in outside}) == len(outside)
    assert sum(len(piece) < 70 for piece in outside) <= 1


def test_a_share_beyond_the_supply_gets_what_there_is():
    own = numbered(marked(100, (10, 15)))
    made = contaminated(own, 0.5, iter([np.ones((7, 2))]), np.random.default_rng(0))
    assert (len(made.X), made.labels.sum()) == (107, 12)


def test_the_supply_is_used_in_order_and_other_assets_move_to_this_ones_level():
    runs = {name: np.full((3, 2), value) for name, value in (("a", 1.0), ("b", 2.0), ("c", 3.0))}
    early, late = numbered(marked(50, (5, 9)), level=100), numbered(marked(50, (0, 6)), 50, 100)
    own = numbered(marked(50), level=-20)
    pieces = list(FaultSupply(runs, [(early, late)]).pieces("b", own, seed=0))
    assert pieces[0][0, 0] == 2
    assert {piece[0, 0] for piece in pieces[1:3]} == {1, 3}
    assert [piece[:, 1].tolist() for piece in pieces[3:]] == [[-15] * 4, [-15] * 6]


def test_event_f1_by_hand():
    labels = marked(200, (20, 30), (35, 40), (100, 110), (150, 160))  # the first two are one
    alarm = marked(200, (12, 22), (60, 62), (70, 71), (115, 117)).astype(bool)
    tally = Tally.of(labels, alarm)
    # 60 to 70 is one false alarm; 115 is too near a fault to be false, but catches nothing.
    assert tally == Tally(faults=3, caught=1, false=1, healthy=165, ringing=8 + 11 + 2, rows=200)
    precision = 0.5 * (1 - 21 / 165)
    assert tally.event_f1() == pytest.approx(2 / (1 / precision + 3))
    assert tally.false_alarm_rate() == 5
    assert (tally + tally).event_f1() == pytest.approx(tally.event_f1())


def test_a_stuck_or_silent_alarm_earns_nothing_and_no_fault_gives_no_f1():
    labels = marked(100, (5, 20))
    assert Tally.of(labels, np.ones(100, bool)).event_f1() == 0
    assert Tally.of(labels, np.zeros(100, bool)).event_f1() == 0
    healthy = Tally.of(marked(100), labels == 1)
    assert healthy.false_alarm_rate() == 10
    with pytest.raises(Undefined):
        healthy.event_f1()


def test_a_row_that_was_not_judged_ranks_last():
    scores, alarm = np.array([np.nan, 2, -3, 1]), np.zeros(4, bool)
    assert Measures(np.array([1, 1, 0, 0]), scores, alarm)("auroc") == 2.5 / 4


def test_an_outside_metric_gives_one_number_or_a_reason():
    measures = Measures(marked(300, (0, 200)), np.ones(300))
    assert measures("numpy.dot") == 200
    with pytest.raises(InputError, match="must return one number"):
        measures("numpy.add")
    with pytest.raises(Undefined, match="gave inf"):
        Measures(marked(2, (0, 1)), np.array([np.inf, 0]))("numpy.dot")
