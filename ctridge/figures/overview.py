"""The picture of `info`: a sinogram in angle order, the check's residual, and a quick slice."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from ctridge.arrays import Array
from ctridge.calibration.fit import Fit
from ctridge.errors import percent
from ctridge.facts import Calibration
from ctridge.figures.canvas import GAUSSIAN, canvas, plain
from ctridge.figures.images import scale_bar
from ctridge.figures.window import grey_window
from ctridge.result import Result

_MOST_LINES = 1200


def draw_overview(
    known: Calibration, remark: str, row: int, sinogram: Array, fit: Fit | None, preview: Result | str
) -> Figure:
    """`preview` is a quick slice of that `row`, or why there is none."""
    views, columns = sinogram.shape
    with canvas(2100 if fit else 1500, 720, known.scan.title, remark) as figure:
        layout = {"left": 0.06, "right": 0.945, "top": 0.85, "bottom": 0.09, "wspace": 0.33}
        left, *middle, right = figure.subplots(1, 3 if fit else 2, gridspec_kw=layout)
        low, high = np.percentile(sinogram, [0.1, 99.9])
        shown, extent = sinogram[:: views // _MOST_LINES + 1], (-0.5, columns - 0.5, views - 0.5, -0.5)
        image = left.imshow(shown, "gray", vmin=low, vmax=high, aspect="auto", extent=extent)
        figure.colorbar(image, ax=left, fraction=0.046, pad=0.03)
        left.set(title=f"Sinogram of row {row}", xlabel="column", ylabel="view, as stored")
        if fit:
            residual = fit.residual * fit.unit
            # At least a hundredth of the sinogram's window, so that a good fit looks blank.
            reach = max(float(np.percentile(np.abs(residual), 99.5)), (high - low) / 100, 1e-30)
            image = middle[0].imshow(residual, "RdBu_r", vmin=-reach, vmax=reach, aspect="auto", extent=extent)
            figure.colorbar(image, ax=middle[0], fraction=0.046, pad=0.03)
            middle[0].set(
                title=f"What no object explains in row {known.rows[0]}: {percent(fit.misfit)}", xlabel="column"
            )
        for axes in (left, *middle) if known.angles is not None else ():
            ticks = np.unique(np.linspace(0, views - 1, 7).round().astype(int))
            axes.set_yticks(ticks, [f"{angle + 0:.6g}" for angle in known.ascending[ticks].round(1)])
            left.set_ylabel("angle (degrees), one line per view")
        if known.center is not None:
            left.axvline(known.corrected_center(row), color=GAUSSIAN, ls="--", lw=1)
            left.set_title(f"Sinogram of row {row}; center at {known.corrected_center(row):g}")
        if isinstance(preview, str):
            right.set_axis_off()
            reason = textwrap.fill(plain(f"No preview. {preview}".replace("\n", " ")), 50, max_lines=14)
            right.text(0.5, 0.5, reason, ha="center", va="center", transform=right.transAxes, parse_math=False)
        else:
            low, high = grey_window(preview.image)
            image = right.imshow(preview.image, "gray", vmin=low, vmax=high)
            figure.colorbar(image, ax=right, fraction=0.046, pad=0.03, label=f"attenuation {preview.unit}")
            binned = f", binned by {preview.rows.step}" if preview.rows.step > 1 else ""
            right.set(title=f"Preview: FBP of {preview.views} views{binned}", xticks=[], yticks=[])
            right.apply_aspect()
            x, y, wide, high = right.bbox.bounds
            scale_bar(figure, preview, x, 720 - y - high, wide, high, preview.image.shape[1])
        return figure
