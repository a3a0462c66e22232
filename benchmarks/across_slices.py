"""PSNR of automatic TV on volumes: slice by slice, with weights, and across slices too, beside svmbir."""

from collections import defaultdict

import numpy as np
from solids import SIZE, SLICES, solid_scans, volume_psnr
from svmbir_peer import svmbir_volume_scores

from ctridge import reconstruct

_WAYS = {"`--per-slice --weights none`": {"per_slice": True, "weights": "none"}, "`--per-slice`": {"per_slice": True}}


def main() -> None:
    objects, doses, seam = defaultdict(list), defaultdict(list), 0.0
    for (name, photons, scan, truth), peer in zip(solid_scans(), svmbir_volume_scores(), strict=True):
        *others, whole = (reconstruct(scan, "tv", size=SIZE, **way) for way in (*_WAYS.values(), {}))
        row = [peer, *(volume_psnr(result.image, truth) for result in (*others, whole))]
        objects[name].append(row)
        doses[f"{photons:,.0f} photons"].append(row)
        alone = reconstruct(scan, "tv", whole.tau, size=SIZE, slices=SLICES // 2).image
        seam = max(seam, np.linalg.norm(alone - whole.image[SLICES // 2]) / np.linalg.norm(alone))
    print(f"| Scans | Best svmbir | {' | '.join(_WAYS)} | TV |\n|---|---|---|---|---|")
    for name, rows in (objects | doses | {"Mean": np.concatenate(list(objects.values()))}).items():
        print(f"| {name} | {' | '.join(f'{psnr:.2f}' for psnr in np.mean(rows, axis=0))} |")
    print(f"\nA slice that is asked for alone differs from the volume's by at most {100 * seam:.2f} %.")


if __name__ == "__main__":
    main()
