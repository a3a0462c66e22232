"""Memory, scaling and batches of whole volumes. It writes up to 15 GB to the temporary folder."""

import subprocess
from pathlib import Path

import h5py
import numpy as np
from timing import COMMAND, run

from ctridge.geometry import ParallelBeam
from ctridge.geometry.angles import even_angles
from ctridge.simulate.ellipses import project_ellipses
from ctridge.simulate.phantoms import head


def write_scan(path: Path, views: int, rows: int, columns: int, **storage: object) -> str:
    """Counts with flats and darks, about an axis that the file does not state."""
    geometry = ParallelBeam(columns, even_angles(views), columns, center=columns / 2 + 3.3)
    means, generator = 2e4 * np.exp(-project_ellipses(head(columns * 9 // 10), geometry)), np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        data = file.create_dataset("exchange/data", (views, rows, columns), "u2", **storage)
        for view, mean in enumerate(means):
            data[view] = np.resize(100 + generator.poisson(mean, (min(rows, 13), columns)), (rows, columns))
        file["exchange/data_white"] = np.full((10, rows, columns), 20_100, "u2")
        file["exchange/data_dark"] = np.full((10, rows, columns), 100, "u2")
        file["exchange/theta"] = geometry.angles
    return path.name


def solve(folder: Path, words: str) -> tuple[float, float]:
    return run("reconstruct", *words.split(), "--overwrite", folder=folder)


def memory(folder: Path) -> None:
    write_scan(folder / "large.h5", 1500, 660, 2048, chunks=(1, 660, 2048))
    for words in ("--method fbp", "--slices 300:302 --method ridge", "--slices 300:302 --method tv"):
        print(
            f"4 GB scan, --memory 1GB {words}: {{:.0f}} s, {{:.0f}} MB".format(
                *solve(folder, f"large.h5 --memory 1GB {words}")
            )
        )


def scaling(folder: Path) -> None:
    for name, storage in (("plain", {}), ("compressed by view", {"compression": "lzf"})):
        for rows in (160, 1600):
            chunks = {"chunks": (1, rows, 512)} if storage else {}
            scan = write_scan(folder / "rows.h5", 360, rows, 512, **storage, **chunks)
            print(
                f"{rows} rows, {name}: {{:.1f}} s, {{:.0f}} MB".format(
                    *solve(folder, f"{scan} --method fbp --memory 1GB")
                )
            )


def corrections(folder: Path) -> None:
    """What they and the check add to an FBP volume: of a clean scan, and of one with every fault but a lean."""
    for columns, views, rows in ((256, 180, 256), (512, 360, 256), (1024, 720, 128)):
        scan, generator = write_scan(folder / "faults.h5", views, rows, columns), np.random.default_rng(0)
        for state in ("clean", "flawed"):
            both = [
                [solve(folder, f"{scan} --method fbp {off}")[0] for off in ("--no-correct all --no-check", "")]
                for _ in range(3)
            ]
            without, usual = np.median(both, axis=0)
            print(f"{columns}² × {views} × {rows}, {state}: {without:.2f} s, and {usual / without - 1:+.0%}")
            gains = generator.normal(1, 0.015, (rows, columns))
            with h5py.File(folder / scan, "r+") as file:
                for view, level in enumerate(np.linspace(1, 0.9, views)):
                    frame = file["exchange/data"][view] * gains * level + 12_000 * (
                        generator.random(gains.shape) < 1e-3
                    )
                    frame[::7, columns // 3] = 900
                    file["exchange/data"][view] = frame * (view != 40)


def threads(folder: Path) -> None:
    cases = {
        (512, 180): ("--tau 300 --slices :140", "--method tv --tau 1 --slices :80", "--method fbp"),
        (320, 90): ("--tau 100 --slices :200",),
    }
    for (columns, views), lines in cases.items():
        scan = write_scan(folder / "threads.h5", views, 2000, columns)
        for words in lines:
            one, two = (solve(folder, f"{scan} {words} --threads {count}")[0] for count in (1, 2))
            print(f"{columns}² × {views} {words}: {one:.1f} s on one thread, {two:.1f} s on two: {one / two:.2f}×")


def batch(folder: Path) -> None:
    for rows, words in ((1, "--method ridge"), (1, "--tau 100"), (4, "--method tv")):
        scans = [write_scan(folder / f"small{index}.h5", 60, rows, 128) for index in range(20)]
        apart, together = (
            sum(solve(folder, f"{scan} {words}")[0] for scan in scans),
            solve(folder, " ".join([*scans, words]))[0],
        )
        print(f"Twenty scans of {rows} rows {words}: {apart:.1f} s in twenty calls, {together:.1f} s in one")


def kills(folder: Path) -> None:
    """Not a timing: twenty kills at random moments must leave the volume of an unbroken run."""
    scan, generator = write_scan(folder / "kills.h5", 90, 600, 256), np.random.default_rng(0)
    solve(folder, f"{scan} --method ridge -o whole.tif")
    whole, output, landed = (folder / "whole.tif").read_bytes(), folder / "out.tif", 0
    for seconds in [*generator.uniform(0.2, 2, 20), None]:
        try:
            words = [*COMMAND, "reconstruct", scan, "--method", "ridge", "-o", output, "--resume"]
            subprocess.run(words, cwd=folder, check=True, capture_output=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            landed += 1
        assert not output.exists() or output.read_bytes() == whole
    print(f"After {landed} kills the volume is the same: {output.read_bytes() == whole}")
