"""The 1,797 handwritten digits that come with scikit-learn: the offline hold-out set."""

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.images import resized

_BLACK = 16  # a pixel counts the inked cells of a 4 x 4 block


def load() -> Dataset:
    """The 8 x 8 images, enlarged to MNIST's 32 x 32 so that the same networks run on them."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.rint(digits.images * 255 / _BLACK).astype(np.uint8)
    return Dataset(X=resized(images, 32), classes=digits.target)


SOURCES = {
    "digits": Source(
        load=load,
        task="holdout",
        classes=tuple(range(10)),
        credit="Optical Recognition of Handwritten Digits (Alpaydin 1998, UCI), "
        "as bundled with scikit-learn",
    )
}
