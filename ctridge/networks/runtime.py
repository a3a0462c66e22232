"""Running a network on an image of any size, with ONNX Runtime."""

import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise, product
from typing import Any

import numpy as np

from ctridge.arrays import Array
from ctridge.projection.threads import run_all

REACH = 56
"""A network's output depends on no input that is more pixels away than this."""
_MULTIPLE, _TILE = 8, 640
_BYTES_PER_PIXEL = 280


def tile_bytes(pixels: int) -> int:
    """The most that a thread takes for an image of so many `pixels`. The runtime keeps it afterwards."""
    return _BYTES_PER_PIXEL * min(pixels, (_TILE + 2 * REACH) ** 2)


@cache
def _session(name: str) -> Any:
    """It has no threads of its own, which would spin while idle."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    weights = files(__package__).joinpath(f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])


def infer(name: str, images: Sequence[Sequence[Array | float]], threads: int) -> Array:
    """The output of the network `name`.onnx as (image, plane, y, x), for input planes that are (y, x) or constant.

    The first plane must be an array. Large images are worked on in tiles, which join without a seam.
    """
    session, shape = _session(name), np.shape(images[0][0])
    output = np.empty((len(images), session.get_outputs()[0].shape[1], *shape), np.float32)

    def work(task: tuple[int, tuple[int, int], tuple[int, int]]) -> None:
        index, (top, bottom), (left, right) = task
        above, before = min(top, REACH), min(left, REACH)
        seen = np.s_[top - above : bottom + REACH, left - before : right + REACH]
        planes = np.array([np.broadcast_to(plane, shape)[seen] for plane in images[index]], np.float32)
        extra = [(0, -side % _MULTIPLE) for side in planes.shape[1:]]
        planes = np.pad(planes, [(0, 0), *extra], mode="edge") if np.any(extra) else planes
        result = session.run(None, {"planes": planes[None]})[0][0]
        output[index, :, top:bottom, left:right] = result[:, above:, before:][:, : bottom - top, : right - left]

    bands = min(math.ceil(threads / len(images)), shape[0] // (2 * REACH))  # Threads that would idle share an image.
    run_all(work, list(product(range(len(images)), _spans(shape[0], bands), _spans(shape[1], 1))), threads)
    return output


def _spans(side: int, fewest: int) -> list[tuple[int, int]]:
    step = _MULTIPLE * math.ceil(side / max(math.ceil(side / _TILE), fewest) / _MULTIPLE)
    return list(pairwise([*range(0, side, step), side]))
