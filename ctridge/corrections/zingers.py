"""Zingers: stray photons or particles that light a few pixels in one view.

A pore or a crack is a bright spot too, so size alone does not tell. A zinger is *proven* if no object could cause it:
it is brighter than air, it changes the sum of its view, or many views have one. Once a scan or a row has one, fainter
spots are taken for zingers as well, unless they move on from view to view. Dark spots, which beads and wires are,
always need proof.
"""

import numpy as np
import scipy
from numpy.typing import NDArray

from ctridge.arrays import Array, Indices
from ctridge.block import Block
from ctridge.corrections.bad_rays import filled
from ctridge.corrections.robust import NORMAL, Values, middle, mirrored, running_median, spread
from ctridge.facts import Calibration

_PROVEN, _LIKELY, _HALO = 9.0, 4.5, 2.0  # Standard deviations.
_FAINTEST = 0.02  # Of the scan's range.
_FEWEST, _VIEWS_SAMPLED = 8, 31
_FARTHEST_MOVE = 16  # Columns from one view to the next.
_FRINGE = 10  # Columns on each side, within which a fringe's bright and dark parts cancel.
_ALONG, _ACROSS = np.array([-2, -1, 1, 2]), np.array([-3, -2, -1, 1, 2, 3])
_SURROUNDINGS = np.array(np.meshgrid([-2, -1, 0, 1, 2], [-4, -3, -1, 1, 3, 4])).reshape(2, -1)
_TOUCHING = np.array([-2, -1, 1, 2])

Rays = tuple[Indices, Indices, Indices]


def zingers(block: Block, known: Calibration) -> Block:
    values = block.values
    if not known.span or min(len(values), values.shape[2]) < _FEWEST:
        return block
    bend, rays, least = _candidates(values, known.span, _LIKELY if known.zingers else _PROVEN)
    rays, depth, noise = _spots(values, bend, rays, least, known.span)
    if not depth.size:
        return block
    strong = np.abs(depth) > _PROVEN * noise
    proven, reach = strong & _is_impossible(values, rays, depth, noise), _reach(values, known)
    hit = proven | ((strong | known.zingers) & (depth > 0))
    hit[hit] = ~_moves(bend, (rays[0][hit], rays[1][hit], rays[2][hit]), reach)
    if "paganin" in known.asked:
        hit[hit] = _adds_light(values, (rays[0][hit], rays[1][hit], rays[2][hit]))
    if not known.zingers:  # Cracks line up with few views, and pores would be seen to move.
        struck = np.unique(rays[1][hit] * len(values) + rays[0][hit]) // len(values)
        many = np.bincount(struck, minlength=len(block.rows)) >= max(len(values) / 8, 2 * _FEWEST)
        hit &= proven | (many[rays[1]] & (reach <= _FARTHEST_MOVE / 2))
    if not hit.any():
        return block
    views, rows, columns = (index[hit] for index in rays)
    bad = np.zeros(values.shape, bool)
    bad[views, rows, columns] = True
    # The light spreads to the pixels beside it.
    beside = views.repeat(4), rows.repeat(4), mirrored(columns[:, None] + _TOUCHING, values.shape[2]).ravel()
    others = _around(values, beside, _ALONG, 0)
    halo = np.minimum(middle(others, 1), others[:, 1:3].min(axis=1)) - values[beside] > _HALO * noise[hit].repeat(4)
    bad[beside[0][halo], beside[1][halo], beside[2][halo]] = True
    return filled(block, bad).counting("zingers", np.bincount(rows, minlength=len(block.rows)))


def _candidates(values: Array, span: float, deviations: float) -> tuple[Array, Rays, Array]:
    """How far each ray lies below those two columns away, doubled; the rays where that is unusual; and from what."""
    bend = np.empty(values.shape, np.float32)
    np.add(values[..., :-4], values[..., 4:], out=bend[..., 2:-2])
    bend[..., :2], bend[..., -2:] = 2 * values[..., 2:4], 2 * values[..., -4:-2]
    bend -= values
    bend -= values
    some = spread(len(values) - 1, _VIEWS_SAMPLED)
    noise = middle(np.abs(bend[some + 1] - bend[some])) / np.float32(NORMAL * 12**0.5)
    noise = scipy.ndimage.uniform_filter1d(noise, 9)
    bright, dark = (
        np.maximum(np.float32(0.8 * one) * noise, np.float32(_FAINTEST * span)) for one in (deviations, _PROVEN)
    )
    views, rows, columns = np.unravel_index(np.flatnonzero((bend > 2 * bright) | (bend < -2 * dark)), values.shape)
    return bend, (views, rows, columns), bright[rows, columns]


def _spots(values: Array, bend: Array, rays: Rays, least: Array, span: float) -> tuple[Rays, Values, Values]:
    """Those that stand out from the columns and the views beside them. Their depth is positive if they are bright."""
    sign, own = np.sign(bend[rays]), values[rays]
    third = np.sort(sign[:, None] * _around(values, rays, 0, _ACROSS))[:, 2]  # A spot may be three columns wide.
    depth = third - sign * own
    keep = depth > least
    rays, sign, depth = (rays[0][keep], rays[1][keep], rays[2][keep]), sign[keep], depth[keep]
    lasting = np.sort(sign[:, None] * _around(bend, rays, _ALONG, 0))[:, 2]  # A stripe is in those views too.
    depth = np.minimum(depth, (sign * bend[rays] - np.maximum(lasting, 0)) / 2)
    changes = _around(bend, rays, *_SURROUNDINGS) - _around(bend, rays, _SURROUNDINGS[0] + 1, _SURROUNDINGS[1])
    noise = middle(np.abs(changes), 1) / np.float32(NORMAL * 12**0.5)
    keep = depth > np.maximum(_LIKELY * noise, _FAINTEST * span)
    return (rays[0][keep], rays[1][keep], rays[2][keep]), (sign * depth)[keep], noise[keep]


def _is_impossible(values: Array, rays: Rays, depth: Array, noise: Array) -> NDArray[np.bool_]:
    clearest = np.minimum(running_median(middle(values[spread(len(values), _VIEWS_SAMPLED)]), 7).min(axis=1), 0)
    sums = values.sum(axis=2).T
    loss = running_median(sums, 5) - sums
    usual = middle(np.abs(np.diff(sums)), 1)[rays[1]] / (NORMAL * 2**0.5)
    loss = loss[rays[1], rays[0]]
    unbalanced = (np.abs(loss) > _PROVEN * usual) & (loss / depth > 0.7) & (loss / depth < 5)
    before, after = (sums[rays[1], mirrored(rays[0] + side, len(values))] for side in (-1, 1))
    unbalanced &= np.abs(after - before) < np.abs(loss) / 3  # Else something is entering or leaving the view.
    return np.asarray(unbalanced | (values[rays] < clearest[rays[1]] - np.maximum(_LIKELY * noise, np.abs(depth) / 4)))


def _reach(values: Array, known: Calibration) -> int:
    """The most columns that a point of the object moves from one view to the next."""
    arc = 360 if known.angles is None else min(float(np.ptp(known.angles)), 360)
    return min(int(np.deg2rad(arc) / len(values) * values.shape[2] / 2) + 1, _FARTHEST_MOVE)


def _moves(bend: Array, rays: Rays, reach: int) -> NDArray[np.bool_]:
    """Whether the views before and after both have such a spot within `reach`."""
    own, near = bend[rays], np.arange(-reach, reach + 1)
    before, after = ((_around(bend, rays, side, near) / own[:, None]).max(axis=1) for side in (-1, 1))
    return np.asarray(np.minimum(before, after) > 0.4)


def _adds_light(values: Array, rays: Rays) -> NDArray[np.bool_]:
    """Against the views before and after. A phase-contrast fringe only takes its light from the columns beside it."""
    near = np.arange(-_FRINGE, _FRINGE + 1)
    before, own, after = (np.exp(-np.maximum(_around(values, rays, side, near), -30)) for side in (-1, 0, 1))
    gains = own - (before + after) / 2
    spot = gains[:, _FRINGE]
    return np.asarray(gains @ np.hanning(near.size + 2)[1:-1] * np.sign(spot) > 0.6 * np.abs(spot))


def _around(values: Array, rays: Rays, views: Indices | int, columns: Indices | int) -> Array:
    """As (ray, offset)."""
    count, rows, width = values.shape
    far = _FARTHEST_MOVE  # Mirroring by a table is several times faster than by arithmetic.
    view, column = (mirrored(np.arange(-far, size + far), size) for size in (count, width))
    places = (view * rows * width)[rays[0][:, None] + (views + far)] + column[rays[2][:, None] + (columns + far)]
    return np.asarray(values.ravel().take(places + width * rays[1][:, None]))
