"""The `tenfill` command. NumPy and the solver are imported only once there is work, so help is quick."""

import signal
import sys
import traceback
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

import click

from tenfill.cli.compare import compare
from tenfill.cli.demo import demo
from tenfill.cli.fill import fill
from tenfill.cli.separate import separate
from tenfill.cli.terminal import own_warnings_only, tell
from tenfill.errors import InputError


@click.group(
    commands=[fill, compare, separate, demo], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="tenfill")
def command() -> None:
    """Fill the gaps in multi-dimensional data, and say how wrong the fill is."""


def main() -> None:
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop)
    sys.exit(run(sys.argv[1:]))


def _stop(number: int, frame: FrameType | None) -> None:
    """Raise an exception, which unwinds through the writers, so that they remove their drafts."""

    def leave(*_: object) -> NoReturn:
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    stack = [each for each, _ in traceback.walk_stack(frame)]
    imports = [each for each in stack if "importlib._bootstrap" in each.f_code.co_filename]
    if not imports or not (importer := imports[-1].f_back):
        leave()
    # An import may swallow it, or report it as a missing library. So it comes on the importer's next line.
    importer.f_trace = leave
    sys.settrace(lambda *_: None)


def run(arguments: Sequence[str]) -> int:
    """Run the command and return its exit status. Whatever goes wrong is told in one line."""
    try:
        with own_warnings_only():
            return command.main(arguments or ["--help"], "tenfill", standalone_mode=False) or 0
    except click.ClickException as error:
        tell(error.format_message())
        return 2
    except InputError as error:
        tell(str(error))
        return 2
    except OSError as error:
        tell(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        return 1
    except MemoryError:
        tell("Out of memory. Fill fewer variables at once with --var, or use a larger machine.")
        return 1
    except click.Abort:
        tell("Interrupted.")
        return 128 + signal.SIGINT
