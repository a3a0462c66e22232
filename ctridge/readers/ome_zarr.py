"""The finest level of an OME-Zarr image."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.inputs import note
from ctridge.readers.finished import Finished
from ctridge.readers.reading import MM_PER_UNIT, check_numbers, reading

_LIBRARY = 30_000_000  # Measured, in bytes.


def attributes_of(path: Path) -> dict[str, Any]:
    with reading(path):
        return dict(zarr.open_group(path, mode="r").attrs)


def open_zarr(path: Path) -> Finished:
    attributes = attributes_of(path)
    if not (images := attributes.get("ome", attributes).get("multiscales")):
        raise CtridgeError(f"{path} is a Zarr group, but no OME-Zarr image: it has no multiscales.")
    note(path, links=lambda folder: folder.rglob("*"))
    with reading(path):
        axes, finest = images[0]["axes"], images[0]["datasets"][0]
        array = zarr.open_array(path.absolute() / finest["path"], mode="r")
        moves = (*finest["coordinateTransformations"], *images[0].get("coordinateTransformations", ()))
        scales = [math.prod(each) for each in zip(*(one["scale"] for one in moves if "scale" in one), strict=True)]
        steps = [scale * MM_PER_UNIT.get(axis.get("unit"), 0) or None for scale, axis in zip(scales, axes, strict=True)]
    check_numbers(path, array.shape, array.dtype, (2, 3, 4, 5))
    paged = [axis for axis, length in enumerate(array.shape[:-2]) if length > 1]
    if len(paged) > 1:
        raise CtridgeError(
            f"{path} has the shape {array.shape}.\nSave each time step or channel as an image of its own."
        )
    kept = (paged[0] if paged else None, array.ndim - 2, array.ndim - 1)
    shape, chunks = (tuple(1 if axis is None else one[axis] for axis in kept) for one in (array.shape, array.chunks))

    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        chosen = tuple(list(indices) if one == kept[axis] else slice(None) for one in range(array.ndim))
        with reading(path):
            return np.reshape(array.oindex[chosen], (*shape[:axis], len(indices), *shape[axis + 1 :]))

    pages = Frames(shape, take, chunk_shape=chunks, resident=_LIBRARY, dtype=array.dtype)
    is_spatial = not paged or axes[paged[0]].get("type") == "space"
    stated = {"slice_spacing": steps[paged[0]]} if paged and is_spatial and steps[paged[0]] else {}
    return Finished(pages, array.ndim > 2, steps[-1], dict(attributes.get("ctridge", stated)), is_spatial=is_spatial)
