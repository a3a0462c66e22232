"""Messages, progress bars and reports."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from ctridge.progress import Progress, Tick, no_progress

if TYPE_CHECKING:
    from ctridge.result import Result

_SECONDS_BEFORE_A_BAR = 1.0


class Console:
    """Reports go to standard output, and all else to standard error."""

    def __init__(self, quiet: bool, as_json: bool = False) -> None:
        import logging

        self.as_json = as_json
        self.progress: Progress = _bar if sys.stderr.isatty() and not quiet else no_progress
        self._log = logging.getLogger("ctridge")
        self._log.setLevel(logging.WARNING if quiet else logging.INFO)
        handler = logging.StreamHandler()
        self._log.addHandler(handler)
        click.get_current_context().call_on_close(lambda: self._log.removeHandler(handler))

    def note(self, message: str) -> None:
        self._log.info("%s", message)

    def warn(self, message: str) -> None:
        self._log.warning("Warning: %s", message)

    def report(self, text: object, record: dict[str, object]) -> None:
        """`text` for people, or with --json the `record` on one line."""
        import json
        import os

        click.echo(json.dumps(record) if self.as_json else os.fsencode(str(text)))

    def fail(self, source: str | None, error: Exception) -> None:
        """Report a scan that could not be processed."""
        click.echo(f"Error: {failure_message(error)}", err=True)
        if self.as_json:
            self.report("", {"input": source, "error": failure_message(error)})


def failure_message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory.\nUse a smaller --size, fewer --slices, or --projector matrix-free."
    return str(error)


def result_record(result: "Result", seconds: float) -> dict[str, object]:
    scores = {} if result.rmse is None else {"rmse": result.rmse, "psnr": result.psnr, "ssim": result.ssim}
    return {**result.settings(), "seconds": round(seconds, 3), **scores}


@contextmanager
def _bar(stage: str, steps: int) -> Iterator[Tick]:
    from tqdm import tqdm

    # A solve usually converges long before its limit, so the time left is only an upper bound.
    form = "{desc}: {bar} {n}/{total} [{elapsed}, at most {remaining} left]"
    with tqdm(desc=stage, total=steps, delay=_SECONDS_BEFORE_A_BAR, leave=False, bar_format=form) as bar:
        yield bar.update
