"""Beam hardening: a long path takes the soft photons out of the beam, and so attenuates too little."""

import numpy as np

from ctridge.block import Block
from ctridge.facts import Calibration


def hardening(block: Block, known: Calibration) -> Block:
    if known.hardening:
        block.values[:] *= 1 + np.float32(known.hardening) * block.values
    return block
