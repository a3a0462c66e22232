"""OMP beside scikit-learn's, and beside ridge and TV on small discs."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import orthogonal_mp
from timing import array_megabytes, median_seconds, row

from ctridge import ParallelBeam, load_scan, omp_regression, reconstruct
from ctridge.simulate.ellipses import Ellipse, draw_ellipses, project_ellipses


def omp(folder: Path) -> None:
    generator = np.random.default_rng(0)
    X, y = generator.standard_normal((2000, 8000)), generator.standard_normal(2000)
    X /= np.linalg.norm(X, axis=0)
    ours = median_seconds(lambda: omp_regression(X, y, 200), 5)
    theirs = median_seconds(lambda: orthogonal_mp(X, y, n_nonzero_coefs=200, return_path=True), 5)
    row("OMP, 2000 × 8000, T = 200", theirs, ours, array_megabytes(lambda: omp_regression(X, y, 200)))


def errors(radius: float, noise: float, seed: int) -> list[float]:
    """Forty discs in 128², from the exact line integrals of 12 views. T counts the pixels that are a tenth covered."""
    generator, angles = np.random.default_rng(seed), np.arange(12) * 15.0
    discs = [Ellipse(1, *generator.uniform(-55, 55, 2), radius, radius) for _ in range(40)]
    truth = draw_ellipses(discs, 128)
    sinogram = generator.normal(project_ellipses(discs, ParallelBeam(128, angles, 181)), noise)
    scan = load_scan(sinogram, theta=angles, center=90, signal="attenuation", air="none")
    tried = {"omp": {"nonzeros": int((truth > 0.1).sum())}, "ridge": {}, "tv": {}}
    images = [reconstruct(scan, method, size=128, **options).image for method, options in tried.items()]
    images += [reconstruct(scan, "tv", tau, size=128).image for tau in np.geomspace(0.003, 3, 7)]
    found = [float(np.linalg.norm(image - truth) / np.linalg.norm(truth)) for image in images]
    return [*found[:3], min(found[3:])]


if __name__ == "__main__":
    print("| Disc width | Ray noise | OMP | Ridge | TV | TV at its best τ |\n|---|---|---|---|---|---|")
    for radius, noise in ((0.5, 0.02), (0.5, 0.1), (1, 0.05), (2, 0.1)):
        means = np.mean([errors(radius, noise, seed) for seed in range(5)], axis=0)
        print(f"| {2 * radius:g} | {noise} | {' | '.join(f'{mean:.2f}' for mean in means)} |")
