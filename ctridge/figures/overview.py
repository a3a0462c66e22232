"""The picture of `info`: a sinogram in angle order, beside a quick slice."""

import textwrap

import numpy as np
from numpy.typing import NDArray

from ctridge.figures.canvas import GAUSSIAN, canvas, headline, plain, render
from ctridge.figures.window import grey_window
from ctridge.result import Findings

_MOST_LINES = 1200


def draw_overview(findings: Findings) -> NDArray[np.uint8]:
    sinogram, angles, preview = findings.sinogram, findings.angles, findings.preview
    assert sinogram is not None
    views, columns = sinogram.shape
    with canvas(1500, 720) as figure:
        headline(figure, findings.name, findings.facts[0].text)
        left, right = figure.subplots(
            1, 2, gridspec_kw={"left": 0.07, "right": 0.94, "top": 0.85, "bottom": 0.09, "wspace": 0.25}
        )
        low, high = np.percentile(sinogram, [0.1, 99.9])
        shown = sinogram[:: views // _MOST_LINES + 1]
        image = left.imshow(
            shown, "gray", vmin=low, vmax=high, aspect="auto", extent=(-0.5, columns - 0.5, views - 0.5, -0.5)
        )
        figure.colorbar(image, ax=left, fraction=0.046, pad=0.03)
        left.set(title=f"Sinogram of row {findings.row}", xlabel="column", ylabel="view, as stored")
        if angles is not None:
            ticks = np.unique(np.linspace(0, views - 1, 7).round().astype(int))
            left.set_yticks(ticks, [f"{angle + 0:.6g}" for angle in angles[ticks].round(1)])
            left.set_ylabel("angle (degrees), one line per view")
        if findings.center is not None:
            left.axvline(findings.center, color=GAUSSIAN, ls="--", lw=1)
            left.set_title(f"Sinogram of row {findings.row}; center at {findings.center:g}")
        if preview is None:
            right.set_axis_off()
            reason = textwrap.fill(
                textwrap.shorten(plain(f"No preview. {findings.problem}".replace("\n", " ")), 600), 50
            )
            right.text(0.5, 0.5, reason, ha="center", va="center", transform=right.transAxes, parse_math=False)
        else:
            low, high = grey_window(preview.image)
            image = right.imshow(preview.image, "gray", vmin=low, vmax=high)
            figure.colorbar(image, ax=right, fraction=0.046, pad=0.03, label=f"attenuation {preview.unit}")
            binned = f", binned by {preview.rows.step}" if preview.rows.step > 1 else ""
            right.set(title=f"Preview: {preview.views} views, τ = {preview.tau:g}{binned}", xticks=[], yticks=[])
        return render(figure)
