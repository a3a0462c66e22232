"""RTK on a `ConeBeam` whose views are not offset. Its y is our slices, and its z points at the source in view 0."""

import itk
import numpy as np
from itk import RTK as rtk

IMAGE = itk.Image[itk.F, 3]


def _geometry(beam):
    geometry = rtk.ThreeDCircularProjectionGeometry.New()
    for angle in beam.angles:
        geometry.AddProjection(beam.source_distance, 2 * beam.source_distance, float(angle))
    return geometry


def _image(values, pitch, *origin):
    image = itk.image_from_array(np.ascontiguousarray(values, np.float32))
    image.SetOrigin([pitch * one for one in origin])
    image.SetSpacing([pitch] * 3)
    return image


def _volume(beam, values=None):
    values, half = np.zeros(beam.image_shape, np.float32) if values is None else values, (beam.size - 1) / 2
    return _image(values.transpose(1, 0, 2), 1, -half, -beam.center_row, -half)


def _projections(beam, values=None):
    values = np.zeros(beam.sinogram_shape, np.float32) if values is None else values
    return _image(values, 2, -beam.center, -beam.center_row, 0)


def _ready(kind, beam, into, given, axes):
    """A function that does the work, so that a timing leaves out the copies into RTK's layout."""
    step = kind.New()
    step.SetInput(0, into)
    step.SetInput(1, given)
    step.SetGeometry(_geometry(beam))

    def work():
        step.Update()
        return itk.array_view_from_image(step.GetOutput()).transpose(axes)

    return work


def fdk(beam, projections):
    kind = rtk.FDKConeBeamReconstructionFilter[IMAGE]
    return _ready(kind, beam, _volume(beam), _projections(beam, projections), (1, 0, 2))


def forward(beam, volume):
    kind = rtk.JosephForwardProjectionImageFilter[IMAGE, IMAGE]
    return _ready(kind, beam, _projections(beam), _volume(beam, volume), (0, 1, 2))


def adjoint(beam, projections):
    kind = rtk.JosephBackProjectionImageFilter[IMAGE, IMAGE]
    return _ready(kind, beam, _volume(beam), _projections(beam, projections), (1, 0, 2))
