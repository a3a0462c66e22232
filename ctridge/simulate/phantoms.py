"""The built-in phantom."""

from ctridge.simulate.ellipses import Ellipse

_BRAIN_PER_HALF_WIDTH = 1.6  # A ray through the whole head then transmits about 5 %.


def head(size: int) -> list[Ellipse]:
    """A head-like phantom that fills a `size` × `size` image, and is as opaque at any size.

    The eyes are at the top. Four groups of resolution bars, with periods of 12, 9, 7 and 5 pixels at
    size 195, lie on the left. Six round lesions, 30 % and 15 % denser than the brain, lie on the right.
    """
    # Lengths are fractions of half the image's width, and values are multiples of the brain's.
    parts = [
        Ellipse(2.0, 0, -0.02, 0.76, 0.92),  # skull
        Ellipse(-1.0, 0, -0.03, 0.70, 0.85),  # brain
        Ellipse(-0.8, 0, 0.70, 0.07, 0.08),  # sinus
        Ellipse(-0.35, -0.11, 0.24, 0.07, 0.20, 16),  # ventricles
        Ellipse(-0.35, 0.11, 0.25, 0.06, 0.17, -16),
        Ellipse(0.9, 0.42, 0.24, 0.025, 0.025),  # calcification
    ]
    for side in (-1, 1):
        parts += [Ellipse(-0.3, side * 0.26, 0.59, 0.12, 0.11), Ellipse(0.7, side * 0.27, 0.65, 0.05, 0.025)]  # eyes
    for period, x, y in ((12, -0.46, -0.09), (9, -0.36, -0.42), (7, -0.06, -0.16), (5, -0.03, -0.48)):
        pitch = period / 97.5
        parts += [Ellipse(0.8, x + bar * pitch, y, pitch / 4, 0.12) for bar in (-1, 0, 1)]
    for contrast, x in ((0.3, 0.24), (0.15, 0.46)):
        parts += [Ellipse(contrast, x, y, r, r) for y, r in ((-0.08, 0.085), (-0.30, 0.06), (-0.47, 0.035))]
    half = size / 2
    return [
        Ellipse(value * _BRAIN_PER_HALF_WIDTH / half, x * half, y * half, a * half, b * half, degrees)
        for value, x, y, a, b, degrees in parts
    ]
