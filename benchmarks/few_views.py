"""TV at its automatic τ on real scans, from few views and from short arcs."""

import numpy as np
from scipy.io import loadmat
from skimage.filters import threshold_otsu
from timing import real_scan

from ctridge import load_scan, reconstruct
from ctridge.workflows.steps import posed


def residual_on_other_views(method: str) -> float:
    scan = load_scan(real_scan("tooth/tooth.h5"))
    problem, whole = posed(scan, 1, slices=0, angles=45)
    projector, sinogram = whole.projector, whole.sinogram
    others = np.setdiff1d(np.arange(scan.views), problem.views)
    predicted = projector.select(others).forward(reconstruct(scan, method, angles=45, slices=0).image)
    return float(np.linalg.norm(predicted - sinogram[others]) / np.linalg.norm(sinogram[others]))


def matthews(name: str, degrees: float | None) -> float:
    """Of Otsu's threshold with the organisers' segmentation: from 45 views, or from all those of an arc."""
    scan = load_scan(real_scan(f"htc2022/htc2022_{name}_full.mat"))
    if degrees:
        arc = np.flatnonzero(scan.angles <= degrees)
        known = {"fan": scan.fan, "pixel_size": scan.pixel_size, "center": scan.center[0], "signal": "attenuation"}
        scan = load_scan(scan.frames.read([0])[arc, 0], theta=scan.angles[arc], theta_unit="deg", **known)
    image = reconstruct(scan, "tv", angles=None if degrees else 45, size=512).image
    truth = loadmat(real_scan(f"htc2022/htc2022_{name}_full_recon_fbp_seg.mat"))["reconFullFbpSeg"]
    return float(np.corrcoef((image > threshold_otsu(image)).ravel(), truth.ravel())[0, 1])


def main() -> None:
    for method in ("ridge", "tv"):
        print(f"The tooth from 45 views, {method}: residual {residual_on_other_views(method):.4f} on the other views")
    print("\n| Disc | 45 views | 90° | 60° | 30° |\n|---|---|---|---|---|")
    for name in ("ta", "tb"):
        print(f"| {name} | {' | '.join(f'{matthews(name, degrees):.3f}' for degrees in (None, 90, 60, 30))} |")


if __name__ == "__main__":
    main()
