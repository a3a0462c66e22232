"""How long jobs report their steps without printing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Tick = Callable[[], object]
Progress = Callable[[str, int], AbstractContextManager[Tick]]
"""Called with a stage's name and the most steps it can take. The context gives a function to call at each step."""


def no_tick() -> None:
    pass


def no_progress(stage: str, steps: int) -> AbstractContextManager[Tick]:
    return nullcontext(no_tick)
