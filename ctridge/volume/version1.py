"""Format version 1 of a job, as release 0.1.0 wrote it. Users' files depend on every value here, so none may change."""

import hashlib
import json
from typing import Any

_TOLERANCES = {"ridge": 1e-5, "kernel": 2e-3, "identity": 1e-4, "tv": 1e-3}
_LENGTH_SCALES = {"matern": 4.0, "gaussian": 1.5}
_CORRECTIONS = ["flat_field", "minus_log", "unlit_columns", "impossible_rays", "interpolate", "air_by_row", "rings"]


def spelled(given: dict[str, Any]) -> dict[str, str]:
    """The options of a command as its digest takes them: those given, over the defaults that this version filled in.

    That depends on the command alone, so neither a new option nor a new default changes a digest.
    """
    options: dict[str, Any] = {"method": "ridge", "projector": "auto", "bin": 1, "ring_width": 5} | given
    length_scale = _LENGTH_SCALES.get(given.get("kernel", "matern"))
    implied: dict[str, dict[str, Any]] = {
        "ridge": {"tau": 0.0 if "sigma" in given else "auto"},
        "kernel": {"tau": "auto", "kernel": "matern", "length_scale": length_scale},
        "tv": {"tau": "auto"},
        "fbp": {} if given.get("cutoff") == "auto" else {"filter": "ramp", "cutoff": 1.0},
    }
    options = implied.get(options["method"], {}) | options
    return {name: str(value) for name, value in options.items() if value is not None}


def stamp_of(identity: dict[str, Any]) -> str:
    """The short form of a job's `identity`, which a finished file carries as `job`."""
    options = hashlib.sha256(json.dumps(identity["options"], sort_keys=True).encode()).hexdigest()[:16]
    return f"1-{identity['input']}-{options}"


def completed(job: dict[str, Any]) -> dict[str, Any]:
    """With the `options`, `corrections` and `counted` that release 0.1.0 used, but did not store."""
    stated, recipe = job["identity"]["options"], job["recipe"]
    options = {
        "tol": float(stated.get("tol", _TOLERANCES.get(recipe.get("kernel"), _TOLERANCES.get(recipe["method"], 0)))),
        "max_iterations": int(stated.get("max_iterations", 200 if recipe.get("tau") == 0 else 1000)),
        "projector": stated["projector"],
        "bin": int(stated["bin"]),
        **({"remove_rings": True, "ring_width": int(stated["ring_width"])} if "remove_rings" in stated else {}),
    }
    return {"options": options, "corrections": _CORRECTIONS, "counted": ["repaired"]} | job
