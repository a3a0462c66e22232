"""A beam that fades, or is topped up, from view to view."""

from ctridge.block import Block
from ctridge.facts import Calibration


def drift(block: Block, known: Calibration) -> Block:
    if known.drift is not None:
        block.values[:] -= known.drift[known.order, None, None]
    return block
