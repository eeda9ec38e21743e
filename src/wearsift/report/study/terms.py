"""The page's terms and methods in plain words. A section explains the terms that it uses first."""

import re
from collections.abc import Iterable

_TERMS = {
    "Asset": "One machine, or one recorded run of it.",
    "Fitted rows": "Rows that the model was trained on, without their labels (the “transductive” "
    "experiment). A score on them says how well a method finds the faults in a history.",
    "Later rows": "Rows recorded after those that the model was trained on (the “forward” "
    "experiment). This is how a detector is used.",
    "New rows": "Rows that were kept out of training, but need not be later in time.",
    "Contamination": "The share of unlabelled faulty rows among the training rows.",
    "Natural contamination": "The training rows as they were recorded, with no fault added or "
    "taken out.",
    "AUPRC": "Area under the precision-recall curve: how well the scores put faulty rows above "
    "healthy ones. 1 is perfect, and chance is the share of faulty rows.",
    "AUROC": "How often a faulty row scores above a healthy one. 1 is perfect, and chance is 0.5.",
    "VUS-PR": "Like AUPRC, but a high score just beside a fault earns part of the credit.",
    "Spearman": "Rank correlation. Of a score with time, it is 1 if the score only ever rises "
    "until the machine fails, and 0 if there is no trend.",
    "Event F1": "Judges alarms, not scores. 1 means that every fault raised an alarm and nothing "
    "else did. Each method sets its own threshold, without labels.",
    "Faults caught": "The share of faults during which there was an alarm.",
    "Healthy rows in alarm": "The share of healthy rows that an alarm covers. Lower is better, as "
    "it is for false alarms.",
    "Best F1": "The balance of precision and recall at the best threshold, chosen with hindsight.",
    "Recall@k": "The share of faulty rows among the k highest scores, k being their number.",
    "Event recall": "The share of events, which are unbroken runs of faulty rows, with an alarm.",
    "Monotonicity": "A score's net rise over all its movement: 1 if it never falls. “Smoothed” "
    "averages the score first.",
    "Chance": "What a score that knows nothing gets.",
    "95% interval": "The range in which the true value probably lies, given this much data.",
    "Seed": "Fixes the randomness of tuning and training. Several seeds repeat both.",
    "SD": "Standard deviation: the typical distance from the mean.",
    "Mean rank": "A method's place on each dataset, averaged. 1 is best.",
    "Critical difference": "Mean ranks further apart than this differ clearly (Nemenyi's test), "
    "provided that Friedman's test finds any difference.",
    "p": "How often luck alone would give so large a difference. Below 0.05 counts as clear.",
    "Fold": "One of the parts into which the data is split, so that a method is tuned on some and "
    "judged on another.",
    "Replication": "One repeat of the experiment, on a fresh random split.",
    "A quarter lost at": "The contamination at which a method's AUPRC has fallen by a quarter.",
    "Control": "The same sweep with one thing changed, to show what causes a loss.",
    "Geometric mean": "An average of ratios, so that one slow dataset does not decide it.",
    "NC": "Normalized Clusteredness. Above 1, faulty rows lie closer to each other than healthy "
    "rows do, so a model may learn them as normal.",
    "Proximity": "Near 1, faulty rows lie among the healthy ones; near 0, far from them.",
    "Slope": "How fast the plain autoencoder's AUPRC changes as contamination rises. At −1, ten "
    "more points of contamination cost 0.1.",
    "Pearson": "The usual correlation, r: 1 or −1 on a straight line, and 0 for no relation.",
    "Principal components": "The directions in which the rows vary most.",
    "Trial": "One set of parameters that the search tried.",
}

METHODS = {
    "ae": "A plain autoencoder, the baseline. It learns to rebuild rows and flags those it cannot.",
    "ocsvm": "A one-class support vector machine, which draws a boundary around the usual rows.",
    "iforest": "Isolation Forest: flags rows that a few random splits set apart.",
    "wiracad": "An autoencoder that gives less weight to rows that stay hard to rebuild.",
    "srr": "An autoencoder trained on the rows that an ensemble has not voted out.",
    "usdr": "An autoencoder trained without the rows that models fit only once they saw them.",
    "rda": "An autoencoder that splits the odd rows off the data while it trains.",
    "iad": "An autoencoder that gives less weight to rows with a high score, round by round.",
    "loe": "An autoencoder that treats each batch's worst rows as faults.",
    "read-unsup": "A reinforcement-learning agent, rewarded for flagging unusual rows.",
    "read-informed": "A reinforcement-learning agent that is also shown a few known faults.",
    "sift": "wearsift's default, which combines several checks of each row and needs no tuning.",
    "sift-informed": "sift, plus each row's likeness to a few known faults.",
    "lcae": "An autoencoder that may not stretch distances, so it cannot rebuild far-off rows.",
    "deep-svdd": "A network that maps the usual rows close to one point.",
    "alad": "An adversarial network that compares each row with its reconstruction.",
    "knn": "The distance to the nearest training rows.",
    "mcd": "The distance from the most compact half of the training rows.",
    "pca": "The error left when a row is rebuilt from the main directions of the training rows.",
    "ncae": "An autoencoder that learns to rebuild suspect rows as typical normal ones.",
    "itsr": "An adversarial autoencoder that drops outlying rows, round by round.",
    "reweighting": "Gives less weight to suspect rows, and estimates their share as it trains.",
    "ad-ddpm": "A diffusion model, which learns to remove noise and leaves out suspect rows.",
    "dte": "Estimates how much noise would turn a normal row into this one.",
    "lstm-ae": "A recurrent autoencoder, which rebuilds windows of rows.",
    "conv-ae": "A convolutional autoencoder, which rebuilds windows of rows.",
}


class Glossary:
    """Remembers what one page has explained so far."""

    def __init__(self, outside_metrics: Iterable[str]) -> None:
        outside = dict.fromkeys(outside_metrics, "A metric that this study adds. Higher is better.")
        self._waiting = outside | _TERMS

    def new_in(self, html: str) -> dict[str, str]:
        text = re.sub(r"<[^>]*>", " ", html)
        found = [term for term in self._waiting if _occurs(term, text)]
        return {term: self._waiting.pop(term) for term in found}


def _occurs(term: str, text: str) -> bool:
    pattern = r"p [=<&]" if term == "p" else rf"{re.escape(term)}s?(?![\w-])"
    return bool(re.search(rf"(?<![\w-]){pattern}", text, 0 if term.isupper() else re.IGNORECASE))
