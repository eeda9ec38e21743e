"""The metrics and the row bootstrap, against scikit-learn and SciPy."""

from functools import partial

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

from benchmarks.harness import Comparison, timed
from wearsift.evaluation import metrics
from wearsift.evaluation.clusteredness import normalized_clusteredness
from wearsift.evaluation.intervals import RESAMPLES, RowResampler


def compare():
    rng = np.random.default_rng(0)
    for rows in (1_000, 25_000, 250_000):
        labels = (rng.random(rows) < 0.05).astype(np.int8)
        scores = rng.normal(size=rows) + 2 * labels
        for name, peer, theirs, ours in (
            ("AUPRC", "scikit-learn", average_precision_score, metrics.auprc),
            ("AUROC", "scikit-learn", roc_auc_score, metrics.auroc),
            ("Best F1", "scikit-learn", best_f1_from_curve, metrics.best_f1),
        ):
            work = f"{name}, {rows:,} rows"
            yield side_by_side(work, peer, theirs, ours, labels, scores, repeats=7)
        work = f"Spearman with time, {rows:,} rows"
        yield side_by_side(work, "SciPy", spearman_with_time, metrics.spearman, scores, repeats=7)

    work = f"Standard error of AUPRC, {RESAMPLES} resamples of 15,000 rows"
    peer = "SciPy's bootstrap of scikit-learn"
    yield side_by_side(work, peer, scipy_error, our_error, labels[:15_000], scores[:15_000])

    normal, anomalous = rng.normal(size=(10_000, 38)), 2 * rng.normal(size=(500, 38))
    ours = partial(normalized_clusteredness, rng=rng)
    work = "NC, 10,500 x 38 (ours samples the pairs)"
    yield side_by_side(work, "SciPy's pdist", nc_from_all_pairs, ours, normal, anomalous)


def side_by_side(work, peer, theirs, ours, *arguments, repeats=1):
    peer_seconds, expected = timed(partial(theirs, *arguments), repeats)
    seconds, found = timed(partial(ours, *arguments), repeats)
    return Comparison(
        work, peer, peer_seconds, seconds, quality=f"{found:.4f}; peer {expected:.4f}"
    )


def best_f1_from_curve(labels, scores):
    precision, recall, _ = precision_recall_curve(labels, scores)
    return np.max(2 * precision * recall / np.maximum(precision + recall, 1e-300))


def spearman_with_time(scores):
    return stats.spearmanr(scores, np.arange(len(scores))).statistic


def scipy_error(labels, scores):
    options = {"paired": True, "vectorized": False, "method": "percentile", "random_state": 0}
    found = stats.bootstrap(
        (labels, scores), average_precision_score, n_resamples=RESAMPLES, **options
    )
    return found.standard_error


def our_error(labels, scores):
    """Includes drawing the weights, which a study does once for all its runs."""
    return RowResampler(0).metrics(np.arange(len(labels)), labels, scores)["auprc"].std(ddof=1)


def nc_from_all_pairs(normal, anomalous):
    return pdist(normal).mean() / pdist(anomalous).mean()
