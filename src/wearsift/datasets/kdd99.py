"""KDD Cup 1999, the 10% file, as Kim et al. (2020) prepare it: the attacks are the inliers."""

from io import BytesIO
from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch
from wearsift.datasets.raw import gunzipped, reading, shortfall

_FILE = "kddcup.data_10_percent.gz"
_ADDRESS = "https://ndownloader.figshare.com/files/5976042"
_SHA256 = "8045aca0d84e70e622d1148d7df782496f6333bf6eb979a1b0837c42a9fd9561"
_RECORDS = 494_021
_ATTRIBUTES = 41
_CATEGORICAL = (1, 2, 3, 6, 11, 13, 14, 20, 21)


def load(folder: Path) -> Dataset:
    """32 numeric columns, and the other nine one-hot without their last level: 115 in all."""
    import pandas as pd

    path = folder / _FILE
    names = [f"attribute{number}" for number in range(_ATTRIBUTES)]
    categorical = [names[number] for number in _CATEGORICAL]
    types = [*("category" if name in categorical else "float32" for name in names), "category"]
    with reading(path, _ADDRESS):
        records = pd.read_csv(BytesIO(gunzipped(path)), header=None, dtype=dict(enumerate(types)))
        if records.shape[1] != len(types) or records.isna().any(axis=None):
            raise ValueError(f"each record needs {_ATTRIBUTES} attributes and its kind")
        if np.isinf(records.select_dtypes("number")).any(axis=None):
            raise ValueError("an attribute is not a finite number")
    records.columns = pd.Index([*names, "kind"])
    levels = [pd.get_dummies(records[name].astype(str), prefix=name) for name in categorical]
    numeric = records.drop(columns=[*categorical, "kind"])
    table = pd.concat([numeric, *(level.iloc[:, :-1] for level in levels)], axis=1)
    return Dataset(
        X=np.ascontiguousarray(table.to_numpy(np.float32)),
        columns=list(table.columns),
        labels=(records["kind"] == "normal.").to_numpy(np.int8),
        partial=shortfall(records=(len(table), _RECORDS)),
    )


def download(folder: Path) -> None:
    fetch(_ADDRESS, folder / _FILE, f"sha256:{_SHA256}")


SOURCES = {
    "kdd99": Source(
        load=load,
        task="holdout",
        folder="kdd99",
        download=download,
        shares=(0.5, 0.25),
        credit=f"KDD Cup 1999, UCI KDD Archive; {_ADDRESS}",
    )
}
