"""How long jobs report their steps."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Tick = Callable[[], object]
Progress = Callable[[str, int | None], AbstractContextManager[Tick]]
"""Called with a stage's name and its number of steps, if that is known. The context gives what to call at each."""
_BAR_DELAY = 1.0  # Seconds.


def no_tick() -> None:
    pass


def no_progress(stage: str, steps: int | None) -> AbstractContextManager[Tick]:
    return nullcontext(no_tick)


@contextmanager
def progress_bar(stage: str, steps: int | None) -> Iterator[Tick]:
    """On standard error, which a notebook shows too."""
    from tqdm import tqdm

    form = "{desc}: {bar} {n}/{total} [{elapsed}, {remaining} left]" if steps else "{desc}: {n} steps [{elapsed}]"
    with tqdm(desc=stage, total=steps, delay=_BAR_DELAY, leave=False, smoothing=0.05, bar_format=form) as bar:
        yield bar.update


@contextmanager
def unsaid() -> Iterator[None]:
    """Log nothing of work that is done only for the sake of other work."""
    import logging

    logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
