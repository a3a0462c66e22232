"""The report that `sweep` and `compare` share."""

import math
from typing import TYPE_CHECKING

from ctridge.cli.console import aligned, result_record
from ctridge.option import plain_value

if TYPE_CHECKING:
    from ctridge.result import Panel, Sweep

_FORMS = {"estimated_error": ".4g", "noise": ".4f", "sharpness": ".3f", "rmse": ".4g", "psnr": ".2f", "ssim": ".3f"}
_ESTIMATES = {"pilot": "est. error", "held-out": "test error", "unused views": "est. error"}


def panel_name(panel: Panel) -> str:
    option, value = panel.setting
    return panel.family if option == "method" else f"{option} = {plain_value(value)}"


def table(found: Sweep) -> str:
    rows = [_cells(panel, found) for panel in found.panels]
    heads = [head for head in rows[0] if any(row[head] for row in rows)]
    lines = [[panel_name(panel), *(row[head] for head in heads)] for panel, row in zip(found.panels, rows, strict=True)]
    return aligned([["", *heads], *lines]) + "\n* stopped at the step limit" * any("*" in row["steps"] for row in rows)


def _cells(panel: Panel, found: Sweep) -> dict[str, str]:
    result, record = panel.result, panel.record()
    setting = ", ".join(f"{name} {plain_value(value)}" for name, value in result.recipe.smoothing().items())
    counted = result.iterations and panel.varied != "sigma"
    forms = _FORMS | ({"estimated_error": ".2g"} if panel.varied == "views" else {})
    return {
        "setting": setting if panel.varied in ("method", "views") else "",
        "steps": f"{result.iterations}{' ' if result.converged else '*'}" if counted else "",
        "seconds": "" if panel.seconds is None else f"{panel.seconds:.2f}",
        **{
            name.replace("estimated_error", _ESTIMATES.get(found.estimate or "", name)): (
                "" if record[name] is None else format(record[name], form)
            )
            for name, form in forms.items()
        },
        "": "best" if panel.best else "",
    }


def sweep_record(found: Sweep) -> dict[str, object]:
    panels = [
        {**panel.result.recipe.settings(), **panel.record()}
        | ({} if panel.seconds is None else {"seconds": round(panel.seconds, 3)})
        | ({} if panel.loss is None else {"loss_db": _finite(panel.loss._asdict())})
        for panel in found.panels
    ]
    enough = {"enough_views": found.enough_views} if found.varied == "views" else {}
    return {**result_record(found.winner.result), "estimate": found.estimate, "panels": panels, **enough}


def _finite(values: dict[str, float]) -> dict[str, float | None]:
    """JSON has no infinity."""
    return {name: round(value, 2) if math.isfinite(value) else None for name, value in values.items()}
