"""The `ctridge` command. Its modules import NumPy and the rest only once a command runs."""

import gc
import os
import signal

import click

from ctridge import __version__
from ctridge.cli import classify, compare, denoise, info, matrix, reconstruct, simulate, sweep, uncertainty
from ctridge.cli.console import failure_message
from ctridge.errors import CtridgeError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (CtridgeError, MemoryError) as error:
            raise click.ClickException(failure_message(error)) from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


_MODULES = reconstruct, sweep, compare, uncertainty, denoise, info, simulate, matrix, classify


@click.group(
    cls=_Commands,
    commands=[getattr(module, module.__name__.rpartition(".")[2]) for module in _MODULES],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="ctridge", message="%(prog)s %(version)s")
def main() -> None:
    """CT reconstruction and denoising from few views, on an ordinary CPU.

    \b
    Try it on the built-in sample:
      ctridge reconstruct --angles 64 --tau 100
      ctridge sweep
      ctridge compare
    """
    # No command uses BLAS threads, and merely starting them spins the cores that other runs need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class _Terminated(BaseException):
    """Unwinds the program as Ctrl-C does, so that drafts are removed and finished slices are kept."""


def _terminate(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # `timeout` and job queues signal both the process and its group.
    raise _Terminated(number)


def program() -> None:
    """The whole process. A short one would spend a tenth of its time searching the libraries' objects for cycles."""
    gc.set_threshold(100_000)
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup.
            signal.signal(number, _terminate)
    try:
        main(prog_name="ctridge")
    except _Terminated as terminated:  # The parent is to see how the process ended.
        signal.signal(terminated.args[0], signal.SIG_DFL)
        signal.raise_signal(terminated.args[0])
    finally:
        gc.freeze()
