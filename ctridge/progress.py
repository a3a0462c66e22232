"""How long jobs report their steps without printing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Tick = Callable[[], object]
Progress = Callable[[str, int | None], AbstractContextManager[Tick]]
"""Called with a stage's name and its number of steps, if that is known. The context gives what to call at each."""


def no_tick() -> None:
    pass


def no_progress(stage: str, steps: int | None) -> AbstractContextManager[Tick]:
    return nullcontext(no_tick)
