"""Draws the pictures of docs/artefacts.md: `python benchmarks/artefacts.py [NAME]...`."""

import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from helpers import counts, make_beam, write_exchange
from simulated_physics import KEV, PIXEL, fringed_rods

from ctridge.figures.canvas import box, canvas, render
from ctridge.simulate.phantoms import head

DOCS, SIDE = Path(__file__).resolve().parent.parent / "docs", 300
SCAN, FBP = "--size 200 --angles 300 --photons 1e5", "--method fbp"
LEFT = f"{FBP} --no-correct all --no-check"
HARDENING, ARC = "--beam-hardening auto", "--drop-views 200:300"
BEAM = f"--energy {KEV} --distance 10 --pixel-size {PIXEL}"
# The options of `simulate`; and the title and the options of `reconstruct`, for the fault and for its cure.
CASES = {
    "center": (
        f"{SCAN} --flaws center",
        ("A center 2 columns off", f"{FBP} --center 147.5 --no-check"),
        ("By default", FBP),
    ),
    "rings": (f"{SCAN} --flaws rings,pixels", ("--no-correct all", LEFT), ("By default", FBP)),
    "zingers": (f"{SCAN} --flaws zingers", ("--no-correct all", LEFT), ("By default", FBP)),
    "streaks": ("--size 200 --angles 30 --photons 1e5", (FBP, FBP), ("By default: TV", "")),
    "noise": ("--size 200 --angles 300 --photons 1000", (FBP, FBP), ("--method learned", "--method learned")),
    "cupping": (f"{SCAN} --flaws hardening", ("As scanned", FBP), (HARDENING, f"{FBP} {HARDENING}")),
    "fringes": ("", ("As scanned", f"{FBP} {BEAM}"), ("--paganin 100", f"{FBP} {BEAM} --paganin 100")),
    "wedge": (SCAN, ("120° by FBP", f"{FBP} {ARC}"), ("By default: TV", ARC)),
    "jitter": (f"{SCAN} --flaws jitter", ("As scanned", f"{FBP} --center 141"), ("--align", f"{FBP} --align")),
}


def ctridge(words: str) -> None:
    subprocess.run([sys.executable, "-m", "ctridge", *shlex.split(words), "--overwrite"], check=True)


def draw(name: str) -> None:
    scan, *pair = CASES[name]
    if scan:
        ctridge(f"simulate {scan} -o scan.h5")
    else:  # By wave optics, which `simulate` does not have.
        angles, faint = np.arange(900) * 0.2, [one._replace(value=one.value / 20) for one in head(200)]
        seen = fringed_rods(faint, make_beam(200, angles, 220), 100, 10)
        write_exchange("scan.h5", *counts(-np.log(np.random.default_rng(0).poisson(1e5 * seen) / 1e5), 1), angles)
    images = []
    for _, options in pair:
        ctridge(f"reconstruct scan.h5 {options} -o image.npy")
        images.append(np.load("image.npy"))
    white = 1.05 * np.percentile(images[1], 99)
    with canvas(2 * SIDE + 10, SIDE + 30, "", "") as figure:
        for place, ((title, _), image) in enumerate(zip(pair, images, strict=True)):
            plot = figure.add_axes(box(figure, place * (SIDE + 10), 30, SIDE, SIDE), title=title)
            plot.imshow(image, "gray", vmin=-0.1 * white, vmax=white)
            plot.set_axis_off()
    (DOCS / "artefacts").mkdir(exist_ok=True)
    Image.fromarray(render(figure)).convert("L").save(DOCS / "artefacts" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        for name in sys.argv[1:] or CASES:
            draw(name)
