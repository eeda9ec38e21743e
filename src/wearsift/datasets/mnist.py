"""MNIST and Fashion-MNIST: 70,000 images each, whose ten classes take turns as the normal one."""

from functools import partial
from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch
from wearsift.datasets.images import resized
from wearsift.datasets.raw import gunzipped, reading, shortfall
from wearsift.errors import InputError

_IMAGES = 70_000
_FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)


def _load(address: str, folder: Path) -> Dataset:
    """The training file and then the test file, enlarged from 28 x 28 to 32 x 32."""
    images = [_read_idx(folder / name, address, dimensions=3) for name in _FILES[0::2]]
    classes = [_read_idx(folder / name, address, dimensions=1) for name in _FILES[1::2]]
    if list(map(len, images)) != list(map(len, classes)):
        raise InputError(f"{folder}: the image files and the label files differ in length")
    X = np.concatenate([resized(part, 32) for part in images])
    return Dataset(
        X=X,
        classes=np.concatenate(classes).astype(np.int64),
        partial=shortfall(images=(len(X), _IMAGES)),
    )


def _read_idx(path: Path, address: str, dimensions: int) -> np.ndarray:
    """Two zero bytes, 8 for unsigned bytes, the number of axes, their lengths, then the cells."""
    with reading(path, address):
        content = gunzipped(path)
        if content[:4] != bytes([0, 0, 8, dimensions]):
            raise ValueError("its header is not that of this IDX file")
        shape = np.frombuffer(content, ">u4", count=dimensions, offset=4)
        if not shape.all():
            raise ValueError("it is empty")
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def _download(address: str, checksums: list[str], folder: Path) -> None:
    for name, checksum in zip(_FILES, checksums, strict=True):
        fetch(address + name, folder / name, f"md5:{checksum}")


def _source(folder: str, authors: str, address: str, checksums: list[str]) -> Source:
    return Source(
        load=partial(_load, address),
        task="holdout",
        folder=folder,
        download=partial(_download, address, checksums),
        classes=tuple(range(10)),
        credit=f"{authors}; {address}",
    )


SOURCES = {
    "mnist": _source(
        "mnist",
        "MNIST: LeCun, Cortes and Burges",
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        [
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "9fb629c4189551a2d022fa330f9573f3",
            "ec29112dd5afa0611ce80d1b7f02629c",
        ],
    ),
    "fashion-mnist": _source(
        "fashion-mnist",
        "Fashion-MNIST: Xiao et al., Zalando SE (MIT licence)",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        [
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "25c81989df183df01b3e8a0aad5dffbe",
            "bef4ecab320f06d8554ea6380940ec79",
            "bb300cfdad3c16e7a12a480ee83cd310",
        ],
    ),
}
