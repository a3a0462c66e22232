import numpy as np
import pytest
from helpers import distance, truth

from ctridge import ParallelBeam, Projector


def test_the_joseph_footprint_is_astras_linear_projector():
    astra = pytest.importorskip("astra")
    angles = np.arange(1, 180, 7.0)
    scanner = astra.create_proj_geom("parallel", 1, 91, np.deg2rad(angles))
    theirs = astra.OpTomo(astra.create_projector("linear", scanner, astra.create_vol_geom(64, 64)))
    assert distance(Projector(ParallelBeam(64, angles, 91)).forward(truth()).ravel(), theirs @ truth().ravel()) < 1e-4
