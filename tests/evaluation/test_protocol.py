import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wearsift.evaluation import splits
from wearsift.evaluation.protocol import Protocol

EVENTS = np.tile(np.repeat([0, 1], [85, 15]), 6).astype(np.int8)


def table(seed=0):
    return Protocol(np.tile(EVENTS, 2), {}, per_asset=False, folds=3, seed=seed)


def machines(count=4, per_asset=True, seed=0, labelled=True):
    series = {f"m{i}": np.arange(600) * count + i for i in range(count)}  # interleaved
    return Protocol(np.repeat(EVENTS, count) if labelled else None, series, per_asset, 3, seed)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 99),
    kind=st.sampled_from(["table", "shared", "per-asset"]),
    control=st.sampled_from([None, "constant", "clean", "blocks"]),
    informed=st.booleans(),
)
def test_no_row_is_on_both_sides_and_the_test_rows_never_change(seed, kind, control, informed):
    protocol = table(seed) if kind == "table" else machines(4, kind == "per-asset", seed)
    larger, smaller = (protocol.sweep(1, keep, control, informed) for keep in (0.5, 0.1))
    for large, small in zip(larger, smaller, strict=True):
        assert not set(large.train) & set(large.test)
        assert set(large.shown) <= set(large.train)
        assert bool(len(large.shown)) == informed
        assert (protocol.fold[large.test] == 1).all()
        if control != "constant":
            assert set(small.train) < set(large.train)
            np.testing.assert_array_equal(small.test, large.test)
    for split in protocol.tuning(1, informed):
        assert (protocol.fold[np.concatenate([split.train, split.test])] != 1).all()


def test_row_folds_are_stratified_and_asset_folds_keep_assets_whole():
    assert np.bincount(table().fold, table().labels).tolist() == [60, 60, 60]
    protocol = machines()
    assert all(len(set(protocol.fold[rows])) == 1 for rows in protocol.series.values())
    assert [len(machines(2).transductive(fold, False)) for fold in range(3)] == [1, 1, 0]


def test_the_sweep_and_its_controls_by_hand():
    """800 training rows: 120 anomalies and 680 normal ones."""
    protocol = table()

    def counts(keep, control=None):
        (split,) = protocol.sweep(0, keep, control, informed=False)
        return np.bincount(protocol.labels[split.train], minlength=2).tolist()

    assert counts(1) == [680, 120]
    assert counts(0.1) == [68, 120]
    assert counts(0.1, "clean") == [68, 0]
    assert counts(1, "constant") == [114, 20]  # 120 + 2% of 680 rows, 15% of them anomalous
    assert counts(0.1, "constant") == [48, 86]


def test_with_the_folds_fixed_held_out_labels_change_no_split():
    before, after = table(), table()
    after.fold = before.fold
    after.labels[after.fold == 0] ^= 1
    for protocol in (before, after):
        protocol.all = [
            *protocol.tuning(0, True),
            *protocol.transductive(0, True),
            *protocol.sweep(0, 0.25, None, True),
        ]
    for a, b in zip(before.all, after.all, strict=True):
        assert len(a.shown) == 6
        assert not set(a.shown) & set(a.test)
        for part in ("train", "test", "shown"):
            np.testing.assert_array_equal(getattr(a, part), getattr(b, part))


def test_an_asset_is_shown_its_earliest_faults_and_their_event_is_left_out():
    protocol = machines(1)
    (split,) = protocol.transductive(0, informed=True)
    assert split.shown.tolist() == [85, 86, 87, 88]
    assert set(range(600)) - set(split.test) == set(range(85, 100))


def test_a_run_to_failure_is_shown_rows_of_its_last_tenth():
    protocol = machines(per_asset=False, labelled=False)
    (split,) = protocol.transductive(0, informed=True)
    assert (split.shown // 4 >= 540).all()
    assert (protocol.fold[split.shown] != 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_blocks_never_cut_an_event(seed):
    labels = np.roll(EVENTS, 10)
    held_out, event = (
        splits.held_out_blocks(labels, np.random.default_rng(seed)),
        splits.events(labels),
    )
    assert not (set(event[held_out]) & set(event[~held_out])) - {0}
    assert labels[held_out].any()
    assert 0.25 < held_out.mean() < 0.45


def test_holdout_contaminates_training_and_validation_and_keeps_the_test_rows():
    labels = np.arange(2000) % 2
    clean, dirty = (
        splits.holdout(labels, (0.5, 0.25), nu, np.random.default_rng(0)) for nu in (0, 0.05)
    )
    np.testing.assert_array_equal(clean.test, dirty.test)
    assert len(clean.test) == 500
    for pure, mixed in ((clean.train, dirty.train), (clean.validation, dirty.validation)):
        assert not labels[pure].any()
        assert labels[mixed].sum() == len(pure) // 19
    assert len({*dirty.train, *dirty.validation, *dirty.test}) == sum(
        map(len, (dirty.train, dirty.validation, dirty.test))
    )
