"""Writing down how a problem and a method came about."""

from pathlib import Path
from typing import Any

from ctridge.arrays import runs
from ctridge.corrections.table import FAULT_OF, FAULTS
from ctridge.facts import Calibration
from ctridge.methods.method import Method
from ctridge.names import listed_names, seen_from
from ctridge.provenance import Provenance
from ctridge.scan import Scan
from ctridge.volume.problem import Problem


def provenance_of(problem: Problem, method: Method) -> Provenance:
    scan = problem.known.scan
    stated = dict(scan.loaded_with)
    source = stated.pop("source", None)
    named = {name: seen_from(source, value) for name, value in stated.items()}
    chosen = {name: value for name in method.options() if (value := method.values().get(name)) != "auto"}
    return Provenance(
        scan.title,
        seen_from(source, source),
        listed_names(source, _used(scan)),
        named | _of_region(problem) | {"method": method.name} | chosen,
        _description(problem.known) | {"grid": problem.scanner.size},
        scan.inputs,
    )


def _used(scan: Scan) -> list[Path]:
    """Without the images that only lie in its folder."""
    taken = {path.absolute() for paths in scan.series.values() for path in paths}
    kinds = {(path.parent, path.suffix) for path in taken}
    stated = [one for name, one in scan.loaded_with.items() if name != "source" and isinstance(one, Path)]
    files = (path.absolute() for path in (*scan.files, *scan.inputs.states))
    return [
        path
        for path in files
        if path in taken or (path.parent, path.suffix) not in kinds or any(path.match(str(one)) for one in stated)
    ]


def _of_region(problem: Problem) -> dict[str, Any]:
    """Only what differs from the whole scan, so that work which was resumed reads the same."""
    scan, region, control = problem.known.scan, problem.region, problem.region.control
    rows, step, views = region.rows, region.rows.step, problem.views.size
    made = {FAULT_OF.get(name) for name in control.corrections}
    part = rows[0] if len(rows) == 1 else slice(rows[0], min(rows[-1] + step, scan.rows))
    dropped = (f"{run.start}" + f":{run.stop}" * (len(run) > 1) for run in runs(control.dropped, scan.views))
    return {
        "angles": views if views < problem.scanner.views or scan.default_views else None,
        "slices": None if rows == range(0, scan.rows, step) else part,
        "size": None if region.size == (scan.size or scan.columns) // step else region.size,
        "bin": None if step == 1 else step,
        "crop": region.crop,
        "no_correct": ",".join(fault for fault in FAULTS if fault not in made) or None,
        "drop_views": ",".join(dropped) or None,
        "no_check": not control.check,
        **{name: problem.known.sizes[name] if one == "auto" else one for name, one in control.asked.items()},
    }


def _description(known: Calibration) -> dict[str, Any]:
    scan = known.scan
    assert known.angles is not None and known.center
    return {
        "shape": list(scan.frames.shape),
        "flats": scan.flats.shape[0] if scan.flats else 0,
        "darks": scan.darks.shape[0] if scan.darks else 0,
        "signal": known.signal,
        "air": known.air if isinstance(known.air, str) else float(known.air),
        "angles": [float(known.angles[0]) + 0, float(known.angles[-1]) + 0],
        "dropped_views": [int(view) for view in known.dropped],
        "center": [float(column) for column in known.center],
        "tilt": float(known.tilt),
        "geometry": scan.source.kind,
        "distances": scan.distances and [float(one) for one in scan.distances],
        "detector_pixel_size": scan.pixel_size and float(scan.pixel_size),
        "energy": scan.energy and float(scan.energy),
        "distance": scan.distance and float(scan.distance),
        "footprint": scan.footprint,
    }
