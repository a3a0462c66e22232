"""Dead rows of a cone's detector. As zeros they would dim every slice that their rays cross."""

from dataclasses import replace

import numpy as np

from ctridge.arrays import runs
from ctridge.block import Block
from ctridge.facts import Calibration


def widest_dead(known: Calibration) -> int:
    return max(map(len, runs(known.dead_rows, known.scan.rows)), default=0)


def dead_rows(block: Block, known: Calibration) -> Block:
    """Interpolate between the rows above and below. At an end of the detector, the nearest row goes on."""
    for run in runs(known.dead_rows, known.scan.rows):
        sides = [row for row in (run.start - 1, run.stop) if 0 <= row < known.scan.rows]
        if not set(sides) <= set(block.rows):  # Then the run lies in the block's margin.
            continue
        above, below = (block.values[:, block.rows.index(row)] for row in (sides[0], sides[-1]))
        weights = np.ones_like(block.values) if block.weights is None else block.weights
        for row in set(run) & set(block.rows):
            share = np.float32((row - run.start + 1) / (len(run) + 1))
            block.values[:, block.rows.index(row)] = above + share * (below - above)
            weights[:, block.rows.index(row)] = 0
        block = replace(block, weights=weights)
    return block
