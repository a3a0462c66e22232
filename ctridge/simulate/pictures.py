"""Sinograms of pixel images."""

import math

import numpy as np

from ctridge.arrays import Array
from ctridge.geometry import Beam
from ctridge.projection.projector import Projector


def project_picture(picture: Array, geometry: Beam) -> tuple[Array, Array]:
    """The sinogram of `picture`, padded to a square and fitted to the geometry's image, and that image.

    Image and detector are both two to four times finer than `geometry`, and are averaged down
    afterwards. A scan made on the grid that reconstructs it would flatter every method.
    """
    from skimage.transform import resize_local_mean

    side, size = max(picture.shape), geometry.size
    square = np.pad(picture, [((side - length) // 2, (side - length + 1) // 2) for length in picture.shape])
    factor = min(max(math.ceil(side / size), 2), 4)
    fine = resize_local_mean(square, (factor * size, factor * size), preserve_range=True)
    sinogram = (
        Projector(geometry.finer(factor)).forward(fine).reshape(*geometry.sinogram_shape, factor).mean(axis=2) / factor
    )
    return sinogram, fine.reshape(size, factor, size, factor).mean(axis=(1, 3), dtype=np.float32)
