from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

from wearsift.errors import Undefined
from wearsift.evaluation import metrics
from wearsift.evaluation.catalogue import DETECTION_METRICS
from wearsift.evaluation.chance import detection_chance, random_auprc
from wearsift.evaluation.comparisons import (
    above_zero,
    all_pairs,
    behind_the_best,
    correlation,
    holm,
    mean_ranks,
)
from wearsift.evaluation.intervals import RowResampler, Sample
from wearsift.evaluation.robustness import quarter_lost_at, robustness, slope


@pytest.fixture(scope="module")
def resampler():
    return RowResampler(0)


def test_asset_intervals_and_paired_tests_match_scipy():
    a, b = np.random.default_rng(0).random((2, 9))
    assert Sample(a).estimate().interval() == pytest.approx(
        tuple(stats.ttest_1samp(a, 0).confidence_interval())
    )
    b[3] = np.nan  # an asset that one method lacks is dropped from the pair
    paired, expected = (Sample(a) - Sample(b)).estimate(), stats.ttest_rel(a, b, nan_policy="omit")
    assert paired.p_value() == pytest.approx(expected.pvalue)
    assert paired.interval() == pytest.approx(tuple(expected.confidence_interval()))


def test_four_units_get_a_mean_and_no_interval():
    estimate = Sample(np.array([0.1, 0.2, 0.3, 0.4, np.nan])).estimate()
    assert estimate.value == pytest.approx(0.25)
    assert np.isnan([*estimate.interval(), estimate.p_value()]).all()


def test_a_resample_is_scored_as_scikit_learn_scores_the_repeated_rows(resampler):
    rng = np.random.default_rng(0)
    rows, labels = rng.permutation(50_000)[:200], (rng.random(200) < 0.2).astype(np.int8)
    scores = np.round(rng.normal(size=200) + labels, 1)
    draws = resampler.metrics(rows, labels, scores)
    for draw in range(5):
        times = resampler.blocks[0][rows % resampler.PERIOD, draw].astype(int)
        repeated = labels.repeat(times), scores.repeat(times)
        assert draws["auprc"][draw] == pytest.approx(average_precision_score(*repeated))
        assert draws["auroc"][draw] == pytest.approx(roc_auc_score(*repeated))
        assert draws["best_f1"][draw] == pytest.approx(metrics.best_f1(*repeated))
        assert draws["recall_at_k"][draw] == pytest.approx(metrics.recall_at_k(*repeated))
        assert draws["prevalence"][draw] == pytest.approx(repeated[0].mean())


@pytest.mark.parametrize("assets", [5, 7, 28])
@pytest.mark.parametrize("shape", [(2, 2), (2, 5), (8, 1.5)])
def test_asset_intervals_cover_the_truth_and_equal_methods_are_seldom_told_apart(assets, shape):
    a, b = np.random.default_rng(0).beta(*shape, (2, 4_000, assets))
    low, high = Sample(a).estimate().interval()
    truth = shape[0] / sum(shape)
    assert 0.90 <= np.mean((low <= truth) & (truth <= high)) <= 0.98
    assert np.mean((Sample(a) - Sample(b)).estimate().p_value() < 0.05) <= 0.07


def seeded(by_seed):
    return Sample(by_seed.mean(axis=-2), by_seed=by_seed)


def test_the_error_with_seeds_is_that_of_a_two_way_analysis_of_variance():
    # Mean squares: 15/2 between the assets, 20 between the seeds, and 1/2 left over.
    assets, noise = np.arange(5.0), np.array([0.5, -0.5, 0, 0.5, -0.5])
    scores = np.array([assets * 1.5**0.5 + sign * (2**0.5 + noise) for sign in (1, -1)])
    assert seeded(scores).estimate().error == pytest.approx(np.sqrt((7.5 + 20 - 0.5) / 10))
    alike, one = seeded(np.array([assets, assets])).estimate(), Sample(assets).estimate()
    assert alike.interval() == pytest.approx(one.interval())


@pytest.mark.parametrize("of_seed", [0, 0.03, 0.1])
def test_intervals_with_seeds_cover_the_truth(of_seed):
    rng, studies = np.random.default_rng(0), (2, 4_000)
    scores = rng.normal(0, 0.1, (*studies, 1, 12)) + rng.normal(0, 0.05, (*studies, 3, 12))
    a, b = map(seeded, scores + rng.normal(0, of_seed, (*studies, 3, 1)))
    assert 0.90 <= np.mean(a.estimate().p_value() > 0.05) <= 0.98
    assert np.mean((a - b).estimate().p_value() < 0.05) <= 0.08
    if of_seed == 0.1:
        assert np.mean(Sample(a.values).estimate().p_value() > 0.05) < 0.8


def test_any_function_is_resampled_like_a_built_in_metric(resampler):
    rng = np.random.default_rng(0)
    rows, labels, scores = np.arange(200), (rng.random(200) < 0.2).astype(np.int8), rng.random(200)
    own = resampler.of_function(metrics.auprc, rows, labels, scores)
    np.testing.assert_allclose(own[:100], resampler.metrics(rows, labels, scores)["auprc"][:100])


def test_row_intervals_cover_the_truth_and_equal_methods_are_seldom_told_apart(resampler):
    rng = np.random.default_rng(0)

    def fold(rows):
        labels = (rng.random(rows) < 0.08).astype(np.int8)
        return labels, rng.normal(size=(2, rows)) + 2 * labels

    labels, scores = fold(1_000_000)
    truth = np.array([getattr(metrics, name)(labels, scores[0]) for name in DETECTION_METRICS])
    covered, different = [], []
    for _ in range(500):
        labels, scores = fold(800)
        rows = rng.integers(resampler.PERIOD - 800) + np.arange(800)
        values = [[[getattr(metrics, m)(labels, s)] for m in DETECTION_METRICS] for s in scores]
        draws = [resampler.metrics(rows, labels, s) for s in scores]
        draws = [[[found[m]] for m in DETECTION_METRICS] for found in draws]
        sample = Sample(np.array(values), np.array(draws), labels.sum())
        low, high = sample[0].estimate().share_interval()
        covered.append((low <= truth) & (truth <= high))
        different.append((sample[0] - sample[1]).estimate().p_value() < 0.05)
    assert ((np.mean(covered, 0) >= 0.90) & (np.mean(covered, 0) <= 0.98)).all()
    assert np.mean(different, 0).max() <= 0.07


@pytest.mark.parametrize("shifts", [[0, 0], [0] * 9, [0] * 4 + [-3] * 5, [0] * 3 + [-0.5] * 6])
def test_no_truly_best_method_is_called_behind_in_93_percent_of_studies(shifts):
    rng, shifts = np.random.default_rng(0), np.array(shifts)
    wrong = []
    for _ in range(1_000):
        values = rng.normal(size=(len(shifts), 12)) + shifts[:, None]
        p_values = behind_the_best(all_pairs(Sample(values)), values.mean(1).argmax())
        wrong.append((p_values[shifts == 0] < 0.05).any())
    assert np.mean(wrong) <= 0.07


def test_the_correction_eases_as_beaten_methods_leave():
    values = np.random.default_rng(0).normal(size=(3, 10)) + np.array([[0], [-1.5], [-9]])
    last = stats.ttest_rel(values[0], values[1]).pvalue
    first = min(stats.ttest_rel(values[2], other).pvalue for other in values[:2])
    found = behind_the_best(all_pairs(Sample(values)), 0)
    assert found == pytest.approx([np.nan, last, 3 * first], nan_ok=True)


def test_holm_by_hand():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.7]))
    assert adjusted == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.7], nan_ok=True)


def test_beating_chance_is_one_sided():
    gains = np.random.default_rng(0).normal(size=(2, 8)) + np.array([[2], [-2]])
    one_sided = stats.ttest_1samp(gains, 0, axis=1, alternative="greater").pvalue
    assert above_zero(Sample(gains).estimate()) == pytest.approx(one_sided * [2, 1])


def test_chance_levels():
    labels = [1, 1, 0, 0, 0, 0]
    every_order = [metrics.auprc(labels, order) for order in permutations(range(6))]
    assert random_auprc(np.array(2), np.array(6)) == pytest.approx(np.mean(every_order))
    for name, chance in detection_chance(1 / 3).items():
        assert getattr(metrics, name)(labels, np.zeros(6)) == pytest.approx(chance)


def test_ranks_by_hand():
    ranks = mean_ranks(np.tile([0.9, 0.5, 0.3, 0.1], (14, 1)))
    assert ranks.mean.tolist() == [1, 2, 3, 4]
    assert ranks.critical_difference == pytest.approx(1.25, abs=0.005)  # 2.569 √(4·5 / (6·14))
    assert ranks.p_value == pytest.approx(stats.chi2.sf(14 * 3, 3))
    assert mean_ranks(np.tile([0.9, 0.5], (6, 1))).p_value == pytest.approx(2 / 2**6)
    assert mean_ranks(np.ones((6, 3))).p_value == 1
    assert np.isnan(mean_ranks(np.tile([0.9, 0.5, 0.1], (4, 1))).critical_difference)


def test_correlations():
    x, noise = np.random.default_rng(0).normal(size=(2, 30))
    expected, found = stats.pearsonr(x, x + noise), correlation(x, x + noise, "pearson")
    assert (found["low"], found["high"]) == pytest.approx(tuple(expected.confidence_interval()))
    ranked = correlation(np.arange(7), np.array([1, 0, 2, 4, 3, 6, 5]), "spearman")
    assert ranked["r"] == pytest.approx(1 - 6 * 6 / (7 * 48))
    assert ranked["low"] == pytest.approx(0.2708, abs=1e-3)  # tanh(1.4358 − 1.96 · 0.5913)
    assert np.isnan(correlation(x[:4], noise[:4], "pearson")["low"])
    with pytest.raises(Undefined, match="constant"):
        correlation(x, np.zeros(30), "pearson")


def test_curve_summaries_by_hand():
    ratios, auprc = np.array([0.0, 0.2, 0.6]), np.array([0.8, 0.7, 0.3])
    assert robustness(ratios, auprc, np.full(3, 0.8)) == pytest.approx((0.15 + 0.2) / 0.48)
    assert quarter_lost_at(ratios, auprc) == pytest.approx(0.3)
    assert np.isnan(quarter_lost_at(ratios, np.array([0.8, 0.9, 0.7])))
    assert slope(ratios, auprc) == pytest.approx(stats.linregress(ratios, auprc).slope)
    with pytest.raises(Undefined, match="two contamination"):
        slope(np.array([0.1, 0.1]), auprc[:2])
