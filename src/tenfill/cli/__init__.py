"""The `tenfill` command. NumPy and the solver are imported only once there is work, so help is quick."""

import signal
import sys
import warnings
from collections.abc import Sequence

import click

from tenfill.cli.compare import compare
from tenfill.cli.demo import demo
from tenfill.cli.fill import fill
from tenfill.cli.separate import separate
from tenfill.errors import InputError


@click.group(
    commands=[fill, compare, separate, demo], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="tenfill")
def command() -> None:
    """Fill the gaps in multi-dimensional data, and say how wrong the fill is."""


def main() -> None:
    # An exception unwinds through the writers, which then remove their drafts.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    """Run the command and return its exit status. Whatever goes wrong is told in one line."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"warning: {message}")
            return command.main(arguments or ["--help"], "tenfill", standalone_mode=False) or 0
    except click.ClickException as error:
        _tell(error.format_message())
        return 2
    except InputError as error:
        _tell(str(error))
        return 2
    except OSError as error:
        _tell(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        return 1
    except MemoryError:
        _tell("Out of memory. Fill fewer variables at once with --var, or use a larger machine.")
        return 1
    except click.Abort:
        _tell("Interrupted.")
        return 128 + signal.SIGINT


def _tell(message: str) -> None:
    click.echo(f"tenfill: {' '.join(message.splitlines())}", err=True)
