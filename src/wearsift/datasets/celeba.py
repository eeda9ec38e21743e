"""CelebA, from the user's own copy: male faces, where eyeglasses are the anomaly."""

from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.images import resized
from wearsift.datasets.raw import shortfall
from wearsift.errors import InputError

_ATTRIBUTES = "list_attr_celeba.txt"
_PICTURES = "img_align_celeba"
_FACES = 25_000
_CROP = 140
_OWN_COPY = (
    f"CelebA's terms allow no automatic download: get it from its authors, and put {_ATTRIBUTES} "
    f"and the folder {_PICTURES} (the aligned .jpg files) in"
)


def load(folder: Path, faces: int = _FACES) -> Dataset:
    """A fixed random sample of the male faces, each cut to its centre and shrunk to 64 x 64."""
    if not isinstance(faces, int) or faces < 1:
        raise InputError(f"celeba: faces={faces!r} should be a whole number above 0")
    if not ((folder / _ATTRIBUTES).is_file() and (folder / _PICTURES).is_dir()):
        raise InputError(f"{_OWN_COPY} {folder}")
    names, glasses = _male_faces(folder / _ATTRIBUTES)
    sample = np.sort(np.random.default_rng(0).permutation(len(names))[:faces])
    return Dataset(
        X=resized((_centre(folder / _PICTURES / Path(name).name) for name in names[sample]), 64),
        labels=glasses[sample].astype(np.int8),
        partial=shortfall(faces=(len(sample), _FACES)),
    )


def _male_faces(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Their file names, and which of them wear eyeglasses."""
    import pandas as pd

    try:
        # The header names every column but the first, which pandas then takes as the index.
        attributes = pd.read_csv(path, sep=r"\s+", skiprows=1)[["Male", "Eyeglasses"]]
    except (KeyError, ValueError) as error:
        raise InputError(f"{path}: not CelebA's list of attributes ({error})") from None
    men = attributes[attributes["Male"] == 1]
    if men.empty or not attributes.isin([-1, 1]).all(axis=None):
        raise InputError(f"{path}: Male and Eyeglasses must be -1 or 1, with some male faces")
    return men.index.to_numpy(str), (men["Eyeglasses"] == 1).to_numpy()


def _centre(path: Path) -> np.ndarray:
    from PIL import Image

    try:
        with Image.open(path, formats=["JPEG", "PNG"]) as picture:
            if min(picture.size) < _CROP:
                raise InputError(f"{path}: smaller than the {_CROP} x {_CROP} centre that is used")
            left, top = ((length - _CROP) // 2 for length in picture.size)
            return np.asarray(picture.crop((left, top, left + _CROP, top + _CROP)).convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot read the picture ({error})") from None


SOURCES = {
    "celeba": Source(
        load=load,
        task="holdout",
        folder="celeba",
        shares=(0.5, 0.25),
        credit=f"CelebA: Liu et al. 2015. {_OWN_COPY} the data folder's celeba/",
    )
}
