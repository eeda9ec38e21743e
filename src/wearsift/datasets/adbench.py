"""ADBench's 47 classical tables, each as `adbench-NAME`."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch
from wearsift.datasets.raw import reading
from wearsift.errors import InputError

ADDRESS = (
    "https://raw.githubusercontent.com/Minqi824/ADBench/"
    "3dac8221081e190f157d78e93bfa8867f90d0965/adbench/datasets/Classical"
)
# In the order of the numbers that the publisher puts before them.
_NAMES = """
ALOI annthyroid backdoor breastw campaign cardio Cardiotocography celeba census cover donors fault
fraud glass Hepatitis http InternetAds Ionosphere landsat letter Lymphography magic.gamma
mammography mnist musk optdigits PageBlocks pendigits Pima satellite satimage-2 shuttle skin smtp
SpamBase speech Stamps thyroid vertebral vowels Waveform WBC WDBC Wilt wine WPBC yeast
"""
FILES = {
    name.lower().replace(".", "-"): f"{number}_{name}.npz"
    for number, name in enumerate(_NAMES.split(), start=1)
}
# The publisher gives no checksums; these are of the tables that we have run.
SHA256 = {
    "annthyroid": "e738f7c58a8740d2c4aac4c71ff49ce5e1d1aa16f44178135fc9c09df05fad1b",
    "fault": "ec27301f9a4cf7c5d8b22c360cf37ddb043b7fb062465723dfd8b34e2771e5dd",
    "ionosphere": "bca46cb0cfd1bf9ddef6cde5ad2215d54fb0189508d0d4c4eb98e788cad69001",
    "landsat": "ba17e2158c07469597b89db49d3982c874c6b713ff6670721ddc88969da77987",
    "mammography": "a0308ac9712d78321073b1c2dc98dc37665c0f35c1cc33019416fe8f8d7de7ea",
    "musk": "2ed3f4392197b76a1e59116ff880c7720a4b026cf4842073a53b56fdea265017",
    "optdigits": "60de17a375a278ba220a7849727d998aa02b5e2f9fd17732a004bba28de4656e",
    "pima": "215454bb263a2f040945c9ea7bd7f06f1e89a61a3143bdb6f196e3887e801a7d",
    "satellite": "1f048f5686f1b8c16a227fdfa3c81a62cd9a92715714a6b24c69b1c5ad96b46e",
    "satimage-2": "1b056e357f801b8b20c3f380a30224a3c4088d7ed764ec5a24828dc9b1918d6f",
    "spambase": "d0c46c7928e43f6496bcd06e09de0b70f6bc8143792dfa0a43f450263d254e9b",
    "thyroid": "8de161b3f235b7647bb0b39a836d983ff61d67bf234edac461da2d71e889cb87",
    "vowels": "4bfc4244d1c882773bbbc50d4a5db5e52276e53506e46b2d45e02d074cfcb1b6",
}


def download(folder: Path) -> None:
    """Every table: they share a folder, and a folder that exists is never downloaded into."""
    for name, file in FILES.items():
        checksum = f"sha256:{SHA256[name]}" if name in SHA256 else None
        fetch(f"{ADDRESS}/{file}", folder / file, checksum)
        try:
            with reading(folder / file, ADDRESS), _opened(folder / file) as arrays:
                if arrays.zip.testzip() is not None:
                    raise ValueError("the download is damaged")
        except InputError:
            (folder / file).unlink()
            raise


def load(file: str, folder: Path) -> Dataset:
    with reading(folder / file, f"{ADDRESS}/{file}"):
        with _opened(folder / file) as arrays:
            X, labels = np.ascontiguousarray(arrays["X"], float), arrays["y"].ravel()
        if X.ndim != 2 or not X.size or labels.shape != (len(X),):
            raise ValueError(f"X of shape {X.shape} and y of shape {labels.shape} are not a table")
        if np.isinf(X).any() or not np.isin(labels, (0, 1)).all():
            raise ValueError("X must be finite, and y 0 or 1")
    columns = [f"x{column}" for column in range(X.shape[1])]
    return Dataset(X=X, columns=columns, labels=labels.astype(np.int8))


_DAMAGE = (KeyError, EOFError, NotImplementedError, TokenError, zipfile.BadZipFile, zlib.error)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            yield arrays
    except _DAMAGE as error:
        raise ValueError(f"not an .npz file with arrays X and y ({error})") from None


SOURCES = {
    f"adbench-{name}": Source(
        load=partial(load, file),
        task="detection",
        folder="adbench",
        download=download,
        forward=False,
        credit=f"Han et al. 2022, under the terms of the table's own source: {ADDRESS}/{file}",
    )
    for name, file in FILES.items()
}
