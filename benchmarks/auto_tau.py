"""The PSNR that `--tau auto` loses against the best τ. Scans are simulated exactly, or on a finer grid."""

import numpy as np
from timing import real_scan

from ctridge import load_scan, reconstruct, sweep
from ctridge.io.images import read_image
from ctridge.scan import Scan
from ctridge.simulate.scans import simulate_scan


def loss(scan: Scan) -> float:
    automatic = reconstruct(scan)
    return sweep(scan, automatic.tau * np.geomspace(1 / 30, 30, 31), []).winner.result.psnr - automatic.psnr


def main() -> None:
    print(f"The sample: {loss(load_scan()):.2f} dB\n\n| Object | Mean loss | Worst |\n|---|---|---|")
    picture, pixel_size = read_image(real_scan("head_ct/693_UNCR.dcm"))
    head = {"picture": picture, "pixel_size": pixel_size}
    for name, size, source in ("Clinical head", 256, head), ("Clinical head", 512, head), ("Phantom", 301, {}):
        losses = [
            loss(simulate_scan(size, views, photons=photons, seed=views, **source))
            for views in (32, 45, 64, 90, 128, 180)
            for photons in (1e3, 1e5)
        ]
        print(f"| {name}, {size}² | {np.mean(losses):.2f} dB | {max(losses):.2f} dB |")


if __name__ == "__main__":
    main()
