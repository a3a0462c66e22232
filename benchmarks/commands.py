"""Whole commands: their time, two at once against two in turn, and the memory of a large slice."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from timing import median_seconds, peak_megabytes, run


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:

        def command(line: str) -> None:
            run(*line.split(), folder=folder)

        command("simulate --size 641 --angles 180 --photons 1e4 -o medium.h5")
        command("reconstruct")  # Compiles the kernels if they are not cached.
        print("| Command | Alone | Two at once, over two in turn |\n|---|---|---|")
        for line in ("--help", "reconstruct --angles 64 --tau 100", "reconstruct", "sweep", "reconstruct medium.h5"):
            alone = median_seconds(partial(command, line), 5)
            together = median_seconds(lambda line=line: list(pool.map(command, [line] * 2)), 5)
            print(f"| `ctridge {line}` | {alone:.2f} s | {together / (2 * alone):.2f} |")

        command("simulate --size 2048 --angles 1500 --photons 1e4 -o large.h5")
        seconds = median_seconds(partial(command, "reconstruct large.h5"), 1)
        print(f"\n2048² × 1500 views, automatic tau: {seconds:.0f} s. Peak memory: {peak_megabytes():.0f} MB.")


if __name__ == "__main__":
    main()
