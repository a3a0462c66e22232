"""Filtered back-projection (Kak and Slaney, 1988, chapter 3). With a cone, it is FDK (Feldkamp et al., 1984)."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from scipy import fft

from ctridge.arrays import Array, Doubles
from ctridge.geometry import Beam
from ctridge.geometry.box import Box
from ctridge.geometry.spacing import bridged
from ctridge.projection.gridding import paired
from ctridge.projection.projector import Projector
from ctridge.projection.threads import Scratch

# Each is a function of the spatial frequency over the cut-off, from 0 to 1.
_WINDOWS: dict[str, Callable[[Doubles], Doubles]] = {
    "ramp": np.ones_like,
    "shepp-logan": lambda share: np.sinc(share / 2),
    "cosine": lambda share: np.cos(np.pi / 2 * share),
    "hamming": lambda share: 0.54 + 0.46 * np.cos(np.pi * share),
    "hann": lambda share: 0.5 + 0.5 * np.cos(np.pi * share),
}


class FilteredBackProjection:
    """`cutoff` is a share of the detector's Nyquist frequency."""

    def __init__(self, projector: Projector) -> None:
        geometry, self._threads = projector.geometry, projector.threads
        # Weighting the views beside a gap would leave far stronger streaks than filling it does.
        self._places = bridged(geometry.angles)
        if self._places is not None:
            geometry = replace(geometry, angles=np.interp(self._places, np.arange(geometry.views), geometry.angles))
        # A filtered view is not zero beyond the detector, and the grid's corners need that part.
        corner = geometry.shadow(geometry.size / math.sqrt(2))
        self._reaches = geometry.center, geometry.columns - 1 - geometry.center
        self._margins = [math.ceil(min(max(corner + 1 - reach, 0), 2 * corner)) for reach in self._reaches]
        columns = np.arange(-self._margins[0], geometry.columns + self._margins[1], dtype=np.float64)
        self._weights = geometry.fbp_weights(columns)
        self._wide = replace(geometry, columns=columns.size, center=geometry.center + self._margins[0])
        self._back_projection = cache(partial(_back_projection, self._wide, self._threads))
        self._length, self._scratch = fft.next_fast_len(columns.size + geometry.columns), Scratch()
        self._slant = 1 / self._wide.obliquity()

    def __call__(
        self, sinogram: Array, window: str, cutoff: float, size: int | None = None, box: Box | None = None
    ) -> Array:
        """With a `size`, only that much of the image's middle; and with a `box`, only that part of it."""
        response = _response(self._length, window, cutoff)
        back_project = self._back_projection(size or self._wide.size, box)
        if sinogram.ndim == 3:  # The back-projection asks for a few views at a time, on its own threads.
            return back_project(partial(self._filtered, sinogram, response, 1))
        return back_project(self._filtered(sinogram, response, self._threads, range(self._wide.views)))

    def _filtered(self, sinogram: Array, response: Array, threads: int, views: range) -> Array:
        some = slice(views.start, views.stop)
        if self._places is None:
            sinogram = sinogram[some]
        else:
            places, each = self._places[some], (-1, *[1] * (sinogram.ndim - 1))
            share = (places % 1).astype(np.float32).reshape(each)
            sinogram = (1 - share) * sinogram[places.astype(int)] + share * sinogram[np.ceil(places).astype(int)]
        lines = sinogram.reshape(-1, sinogram.shape[-1])
        highest = _depth(lines)
        ends = zip((lines[:, :1], lines[:, -1:]), self._reaches, self._margins, strict=True)
        left, right = (_tail(end, highest, reach, margin) for end, reach, margin in ends)
        wide = self._scratch.array("wide", (len(lines), self._wide.columns), np.float32)
        np.concatenate([left[:, ::-1], lines, right], axis=1, out=wide)
        by_view = wide.reshape(len(views), -1, wide.shape[1])
        by_view *= self._weights[some, None] * self._slant
        pairs = paired(wide, self._length, self._scratch)  # The filter is real and even, so it keeps them apart.
        pairs = fft.fft(pairs, overwrite_x=True, workers=threads)
        pairs *= response
        pairs = fft.ifft(pairs, overwrite_x=True, workers=threads)
        wide[::2], wide[1::2] = pairs.real[:, : wide.shape[1]], pairs.imag[: len(wide) // 2, : wide.shape[1]]
        wide[~lines.any(axis=1)] = 0  # Without the rounding errors of its pair, it costs a cone nothing.
        return wide.reshape(*sinogram.shape[:-1], -1)


def _back_projection(beam: Beam, threads: int, size: int, box: Box | None) -> Callable[[Any], Array]:
    return Projector(replace(beam, size=size), threads).back_projection(box)


def _depth(sinogram: Array) -> Array:
    """Each view's highest value or, as far as the object covers both its ends, its middle's, without dense details."""
    highest, quarter = sinogram.max(axis=1, keepdims=True), sinogram.shape[1] // 4
    covered = 4 * np.minimum(sinogram[:, :1], sinogram[:, -1:]) / np.where(highest > 0, highest, np.inf) - 0.5
    if covered.max() <= 0:
        return np.asarray(highest)
    middle = np.minimum(1.02 * sinogram[:, quarter : sinogram.shape[1] - quarter].mean(axis=1, keepdims=True), highest)
    return np.asarray(highest - np.clip(covered, 0, 1) * (highest - middle))


def _tail(end: Array, highest: Array, reach: float, length: int) -> Array:
    """How each view goes on past an end of the detector, `reach` columns from the axis. A step would give a bright rim.

    It is the shadow of the even disc that is as dark there and in its middle, so after air there is nothing.
    """
    reach = max(float(reach), 1.0)
    fade = np.clip(end / np.where(highest > 0, highest, np.inf), 0, 1) ** 2
    spare = np.minimum(
        reach**2 * fade / np.maximum(1 - fade, 0.16), (reach + length) ** 2 - reach**2
    )  # radius² − reach²
    beyond = (reach + np.arange(1, length + 1, dtype=np.float32)) ** 2 - reach**2
    return np.asarray(end * np.sqrt(np.maximum(1 - beyond / np.maximum(spare, 1e-3), 0)), np.float32)


@lru_cache(maxsize=1)
def _response(length: int, window: str, cutoff: float) -> Array:
    """The ramp comes from its spatial kernel. Sampling |f| itself would give flat regions a bias."""
    lags = np.minimum(np.arange(length), length - np.arange(length))
    kernel = -(lags % 2) / (np.pi * np.maximum(lags, 1)) ** 2
    kernel[0] = 0.25
    share = lags / length * 2 / cutoff
    return np.asarray(fft.fft(kernel).real * _WINDOWS[window](share) * (share <= 1), np.float32)
