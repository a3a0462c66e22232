"""PSNR of every method at its automatic setting, beside its best setting and svmbir.

An argument gives another image size than 256, and leaves svmbir out.
"""

import sys
from collections import defaultdict

import numpy as np
from objects import scans
from svmbir_peer import svmbir_scores

from ctridge import compare, reconstruct, sweep
from ctridge.methods.fbp import FILTERS
from ctridge.scan import Scan

_AROUND = 2 ** (np.arange(-6, 7) / 3)


def scores(scan: Scan) -> dict[str, float]:
    automatic = {panel.family: panel.result for panel in compare(scan).panels}
    found = {name: result.psnr for name, result in automatic.items()}
    cutoffs = np.geomspace(0.08, 1, 18)
    tried = {"fbp": [reconstruct(scan, "fbp", filter=name, cutoff=cutoff) for name in FILTERS for cutoff in cutoffs]}
    for method in ("ridge", "kernel", "tv"):
        taus = automatic[method].tau * _AROUND ** (1 if method == "tv" else 2)
        sigmas = max(automatic["gaussian"].sigma, 0.3) * _AROUND**0.5 if method == "ridge" else None
        for panel in sweep(scan, taus, sigmas, method=method).panels:
            tried.setdefault(panel.family, []).append(panel.result)
    return found | {f"best {name}": max(found[name], *(one.psnr for one in tried[name])) for name in tried}


def main() -> None:
    rows: dict[str, list[dict[str, float]]] = defaultdict(list)
    peer = None if sys.argv[1:] else iter(svmbir_scores())
    for name, scan in scans(*map(int, sys.argv[1:])):
        row = scores(scan) | (dict(zip(("svmbir", "best svmbir"), next(peer), strict=True)) if peer else {})
        rows[name].append(row)
    everything = rows["Mean"] = [row for some in rows.values() for row in some]
    columns = ["best fbp", "best ridge", "gaussian", "kernel", *(("svmbir", "best svmbir") if peer else ()), "tv"]
    print(f"| Object | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, some in rows.items():
        print(f"| {name} | {' | '.join(f'{np.mean([row[key] for row in some]):.1f}' for key in columns)} |")
    print("\n| Automatic | Mean loss | Worst |\n|---|---|---|")
    for name in ("fbp", "ridge", "gaussian", "kernel", "tv"):
        losses = [row[f"best {name}"] - row[name] for row in everything]
        print(f"| {name} | {np.mean(losses):.2f} dB | {max(losses):.2f} dB |")


if __name__ == "__main__":
    main()
