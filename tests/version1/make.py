"""Make work.zip: small scans, with what release 0.1.0 (commit d110d4a) made of them, whole and stopped halfway.

Run it in an empty folder, with that release installed. No later one may be used.
"""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import tifffile

TIME = 1_700_000_000  # The digest of an input holds its time, which the tests set again.
COMMANDS = {
    "defaults.tif": "scan.h5",
    "sigma.h5": "scan.h5 --sigma auto --slices 1:7 --angles 20 --max-iterations 30",
    "ridge.npy": "scan.h5 --method ridge --tau 3 --bin 1 --projector matrix --tol 1e-4",
    "kernel.tif": "scan.h5 --method kernel --size 20 --center 11.5:12",
    "identity.tif": "scan.h5 --method kernel --kernel identity --tau 5 --pixel-size 0.5",
    "tv.png": "scan.h5 --method tv --remove-rings",
    "cutoff.tif": "scan.h5 --method fbp --cutoff auto --bin 2",
    "omp.tif": "scan.h5 --method omp --nonzeros 9 --clockwise",
    "fan.h5": "fan.h5 --method fbp",
    "linked.tif": "linked.h5 --method fbp --remove-rings --ring-width 3",
    "folder.tif": "views --flats flat.npy --theta angles.txt --method fbp --filter hann --air none",
    "range.tif": "scan.h5 --range 0 174 --endpoint --method tv --tau 0.1 --sigma 0.5",
}
KILLED = """
import os
from ctridge.cli import program
from ctridge.io.unfinished import Unfinished
store = Unfinished.store
Unfinished.store = lambda work, *chunk: store(work, *chunk) or work.journal["done"].sum() < 2 or os._exit(9)
program()
"""


def ctridge(words, start=("-m", "ctridge")):
    return subprocess.run([sys.executable, *start, *words.split()], check=False).returncode


if __name__ == "__main__":
    ctridge("simulate --size 16 --angles 30 --rows 8 --photons 1e4 -o simulated.h5")
    ctridge("simulate --size 16 --angles 30 --rows 6 --photons 1e4 --fan 40 60 -o fan.h5")
    with h5py.File("simulated.h5") as file:
        data, flat, angles = (file[f"exchange/{name}"][()] for name in ("data", "data_white", "theta"))
    data = np.pad(data, [(0, 0), (0, 0), (1, 0)], "edge").astype("u2")
    flat = np.pad(flat, [(0, 0), (0, 0), (1, 0)], "edge")
    for name, theta in (("scan.h5", angles), ("linked.h5", h5py.ExternalLink("scan.h5", "exchange/theta"))):
        with h5py.File(name, "w") as file:
            file.update({"exchange/data": data, "exchange/data_white": flat, "exchange/theta": theta})
    Path("views").mkdir()
    for index, view in enumerate(data):
        tifffile.imwrite(f"views/p{index}.tif", view)
    np.save("flat.npy", flat)
    np.savetxt("angles.txt", angles)
    for path in Path().rglob("*"):
        os.utime(path, (TIME, TIME))
    for output, words in COMMANDS.items():
        assert ctridge(f"reconstruct {words} -o finished/{output}") == 0
        assert ctridge(f"reconstruct {words} -o stopped/{output} --threads 1", ("-c", KILLED)) == 9
    assert ctridge("reconstruct scan.h5 --slices middle -o finished/slice.tif") == 0
    assert ctridge("reconstruct --tau 100 --size 16 --format npy -o finished/") == 0
    with zipfile.ZipFile(Path(__file__).with_name("work.zip"), "w", zipfile.ZIP_LZMA) as archive:
        for path in sorted(Path().rglob("*")):
            archive.write(path)
