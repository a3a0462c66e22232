"""Scans with fringes or a hardened beam, simulated without the code that corrects them."""

import numpy as np
from scipy import fft, ndimage

from ctridge.simulate.ellipses import Ellipse, project_ellipses

KEV, PIXEL = 20.0, 0.002  # The pixel is at the object, in mm.
WAVELENGTH = 1.2398e-6 / KEV
# A share of the material's attenuation; x, y and height; and the radius. In pixels, for a detector 96 columns wide.
BALLS = [(1, 2, -3, 0, 34), (-1, 14, 6, 2, 8), (0.5, -12, -10, -3, 10)]


def fresnel(thickness, delta_over_beta, distance, fine):
    """The transmission `distance` mm behind line integrals that are sampled `fine` times in a pixel, by wave optics.

    The last axes are one view's, with air all around.
    """
    axes = range(1, thickness.ndim)
    squares = sum(one**2 for one in np.ix_(*(fft.fftfreq(thickness.shape[axis], PIXEL / fine) for axis in axes)))
    wave = np.exp(np.complex64(-(1 + 1j * delta_over_beta) / 2) * thickness.astype(np.float32))
    spread = np.exp(-1j * np.pi * WAVELENGTH * distance * squares).astype(np.complex64)
    seen = np.abs(fft.ifftn(fft.fftn(wave, axes=axes) * spread, axes=axes)) ** 2
    blocks = [length for axis in axes for length in (thickness.shape[axis] // fine, fine)]
    return seen.reshape(len(seen), *blocks).mean(axis=tuple(2 * axis for axis in axes))


def fringed_rods(ellipses, beam, delta_over_beta, distance, fine=8):
    """As (view, column), of an object that is the same at all heights."""
    finer = [
        one._replace(value=one.value / fine, **{name: getattr(one, name) * fine for name in one._fields[1:5]})
        for one in ellipses
    ]
    return fresnel(project_ellipses(finer, beam.finer(fine)), delta_over_beta, distance, fine)


def fringed_balls(angles, attenuation, delta_over_beta, distance, width=96, fine=3):
    """As (view, row, column), on a square detector. `attenuation` is per pixel."""
    places, scale, views = (np.arange(width * fine, dtype=np.float32) + 0.5) / fine - width / 2, width / 96, []
    for angle in np.deg2rad(angles):
        lines = 0
        for share, *sizes in BALLS:
            x, y, height, radius = np.multiply(sizes, scale).tolist()
            squares = (places - float(x * np.cos(angle) + y * np.sin(angle))) ** 2 + (places[:, None] - height) ** 2
            lines += 2 * share * attenuation * np.sqrt(np.maximum(radius**2 - squares, 0))
        views.append(fresnel(lines[None], delta_over_beta, distance, fine)[0])
    return np.array(views)


def slice_of_balls(row, attenuation, width=96):
    """The true image, from 4 × 4 samples in each pixel."""
    places, scale, image = (np.arange(4 * width) + 0.5) / 4 - width / 2, width / 96, 0.0
    for share, *sizes in BALLS:
        x, y, height, radius = np.multiply(sizes, scale)
        image += share * (
            (places - x) ** 2 + (places[:, None] + y) ** 2 + (row + 0.5 - width / 2 - height) ** 2 < radius**2
        )
    return attenuation * image.reshape(width, 4, width, 4).mean(axis=(1, 3))


def hardened(light, heavy=0, lowest=20):
    """Line integrals in a tube's beam from `lowest` to 80 keV, from those at 40 keV of a light and a heavy material."""
    energies = np.linspace(lowest, 78, 12)
    photons = (80 - energies) / (80 - energies).sum()  # Kramers's law, as a detector that sums energy sees it.
    absorbed = (40 / energies) ** 3  # The rest is Compton scattering, which hardly depends on the energy.
    lines = (light * (0.75 + 0.25 * one) + heavy * (0.3 + 0.7 * one) for one in absorbed)
    return np.float32(-np.log(sum(share * np.exp(-one) for share, one in zip(photons, lines, strict=True))))


def even_parts(true, width=7):
    """Where the material is the same all around."""
    return (ndimage.maximum_filter(true, width) - ndimage.minimum_filter(true, width) < 1e-6) & (true > 1e-6)


def cupping(image, material):
    """How far the inner half of a disc's radius lies below its outer fifth, in the `material` less a 5-pixel rim."""
    depths, inside = (
        ndimage.distance_transform_edt(ndimage.binary_fill_holes(material)),
        ndimage.binary_erosion(material, iterations=5),
    )
    return 1 - image[inside & (depths > depths.max() / 2)].mean() / image[inside & (depths < depths.max() / 5)].mean()


def graded(half_width, half_height, profile):
    """Nested ellipses, whose density is the `profile` of the share of the way out."""
    shares = np.linspace(1, 0.02, 40)
    steps = np.diff(profile(shares), prepend=0)
    return [Ellipse(step, 2, 1, half_width * one, half_height * one) for step, one in zip(steps, shares, strict=True)]
