"""Columns of names: assets, labels and conditions written as words."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wearsift.errors import InputError
from wearsift.tables.numbers import MISSING_WORDS, as_text, trimmed
from wearsift.tables.options import TableOptions, column_key, option

_FAULT = {"1", "true", "t", "yes", "y", "x", "pos", "positive", "anomaly", "anomalous", "abnormal"}
_FAULT |= {"fault", "faulty", "fail", "failed", "failure", "bad", "broken", "nok", "outlier"}
_NORMAL = {"0", "false", "f", "no", "n", "neg", "negative", "normal", "nominal", "healthy", "ok"}
_NORMAL |= {"good", "pass", "passed", "inlier"}


def to_names(column: pa.ChunkedArray) -> pd.Categorical:
    """Text as written, so that 007 is not 7. The categories are sorted; empty cells are missing."""
    if pa.types.is_floating(column.type) and pc.all(pc.equal(pc.floor(column), column)).as_py():
        with suppress(pa.ArrowInvalid):  # infinite, or too large
            column = column.cast(pa.int64())
    encoded = as_text(column).fill_null("").combine_chunks().dictionary_encode()
    names = trimmed(encoded.dictionary).to_pandas()
    names = names.str.normalize("NFC").str.replace("\xa0", " ")
    distinct = pd.Categorical(names.where(names != ""))
    return distinct[encoded.indices.to_numpy()]


def filled_down(names: pd.Categorical) -> pd.Categorical | None:
    """Where each name stands once above a block of empty cells, as merged cells are exported."""
    named = names.codes >= 0
    if not named[0] or 2 * np.count_nonzero(named) > len(named) or (named[1:] & named[:-1]).any():
        return None
    return names[np.flatnonzero(named)[np.cumsum(named) - 1]]


def to_labels(column: pa.ChunkedArray, options: TableOptions) -> np.ndarray:
    """1 for a fault. An empty cell is 0: people often mark only the faults."""
    names = to_names(column)
    words = [_word(name) for name in names.categories]
    faults = {_word(name) for name in options.fault_labels} or _FAULT
    if options.fault_labels and not faults & set(words):
        raise InputError(f"no label is one of {', '.join(options.fault_labels)}")
    if not options.fault_labels and set(words) - _FAULT - _NORMAL - MISSING_WORDS:
        raise InputError(
            f"cannot tell which labels mean a fault among {', '.join(names.categories[:8])}: "
            f"list them with {option('fault_labels')}"
        )
    return np.array([word in faults for word in words] + [False], np.int8)[names.codes]


def to_split(column: pa.ChunkedArray, used: np.ndarray) -> np.ndarray:
    """True for `test`. Each of the `used` rows must say that or `train`."""
    names = to_names(column)
    words = np.array([*map(_word, names.categories), ""])[names.codes]
    if len(wrong := used[~np.isin(words[used], ("train", "test"))]):
        row = wrong.min()
        raise InputError(f"row {row + 1} says {str(words[row])!r}, and must say train or test")
    return words == "test"


def _word(label: str) -> str:
    return column_key(label).removesuffix(".0").removesuffix(",0")
