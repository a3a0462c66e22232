"""Draws the pictures of docs/artefacts.md and docs/tutorial.md: `python benchmarks/artefacts.py [NAME]...`."""

import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from ctridge.figures.canvas import box, canvas, render

DOCS, SIDE = Path(__file__).resolve().parent.parent / "docs", 300
SCAN, FBP = "--size 200 --angles 300 --photons 1e5", "--method fbp"
LEFT = f"{FBP} --no-correct all --no-check"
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
    "jitter": (f"{SCAN} --flaws jitter", ("As scanned", f"{FBP} --center 141"), ("--align", f"{FBP} --align")),
}


def ctridge(words: str) -> None:
    subprocess.run([sys.executable, "-m", "ctridge", *shlex.split(words), "--overwrite"], check=True)


def draw(name: str) -> None:
    scan, *pair = CASES[name]
    ctridge(f"simulate {scan} -o scan.h5")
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
