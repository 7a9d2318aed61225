"""Options that several commands share, and how their text is parsed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tenfill.cli.markers import marker
from tenfill.methods.catalogue import EFFORTS, METHODS

PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, dir_okay=False)
METHOD = click.Choice(METHODS)


class WithHistory(click.Command):
    """--history takes every name up to the next option, since a shell turns a pattern into many."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        spelled, option = list[str](), ""
        for word in words:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option == "--history" != spelled[-1]:
                spelled.append(option)
            spelled.append(word)
        try:
            return super().parse_args(context, spelled)
        except click.MissingParameter as error:
            if "--history" in words and error.param and error.param.name == "inputs":
                raise click.UsageError("--history took every name after it. Put IN before it.") from error
            raise


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def named_range(text: str) -> tuple[str, tuple[float | None, float | None]]:
    name, _, ends = text.rpartition("=")
    try:
        low, high = (float(end) if end.strip() else None for end in ends.split(","))
    except ValueError:
        raise ValueError(f"{text!r} is not a range. Write it like 0,100 or 0, or humidity=0,100.") from None
    return name, (low, high)


reading = together(
    click.argument("inputs", metavar="IN...", type=PATH, nargs=-1, required=True),
    click.option(
        "--missing",
        metavar="[NAME=]VALUE",
        type=marker,
        multiple=True,
        help="A value that marks a gap, in all variables or in one; repeatable. 'none' says that a "
        "suspected marker is data.",
    ),
    click.option(
        "--gaps",
        metavar="CELLS",
        help="A file or variable that is non-zero at the gaps, or FLAGS=MEANING,...",
    ),
    click.option("--only", metavar="CELLS", help="Work only where this file or variable is non-zero."),
    click.option("--skip", metavar="CELLS", help="Leave out where this file or variable is non-zero."),
    click.option(
        "--var", "variables", metavar="NAME", multiple=True, help="A variable or column to fill; repeatable."
    ),
    click.option(
        "--ignore", metavar="NAME", multiple=True, help="One to neither fill nor learn from; repeatable."
    ),
    click.option(
        "--key", "keys", metavar="NAME", multiple=True, help="A long table's key column; repeatable."
    ),
    click.option(
        "--axes",
        metavar="A,B,...",
        help="Each axis's name (time,y,x) or kind (ordered, unordered, variables).",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2020."),
    click.option(
        "--decimal", type=click.Choice(["point", "comma"]), help="How to read a number such as 1,234."
    ),
)

solving = together(
    click.option(
        "--effort",
        type=click.Choice(EFFORTS),
        default="normal",
        help="How long to search.  [default: normal]",
    ),
    click.option("--seed", metavar="N", type=click.IntRange(0), default=0, help="One seed gives one answer."),
    click.option("--workers", metavar="N", type=click.IntRange(1), help="Threads.  [default: every core]"),
    click.option("--device", metavar="NAME", help="A PyTorch device to compute on, such as cuda."),
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
force = click.option("--force", is_flag=True, help="Replace outputs that exist.")
method = click.option(
    "--method", metavar="NAME", type=METHOD, default="auto", help=f"One of {', '.join(METHOD.choices)}."
)
