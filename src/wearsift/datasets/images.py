"""Bring pictures to the size that the networks take."""

from collections.abc import Iterable

import numpy as np


def resized(images: Iterable[np.ndarray], side: int) -> np.ndarray:
    """Turn H x W or H x W x 3 bytes into one n x C x side x side array, by bilinear resampling."""
    from PIL import Image

    bilinear = Image.Resampling.BILINEAR
    small = (np.asarray(Image.fromarray(image).resize((side, side), bilinear)) for image in images)
    return np.array([np.atleast_3d(image).transpose(2, 0, 1) for image in small])
