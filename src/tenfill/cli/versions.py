"""--draws and --interval: further copies of the input, with other values in its gaps."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from tenfill import io
from tenfill.cli.parts import Parts


@dataclass(frozen=True)
class Versions:
    draws: int
    interval: float | None

    @property
    def names(self) -> list[str]:
        draws = [f"draw{number:0{len(str(self.draws))}}" for number in range(1, self.draws + 1)]
        return ["low", "high"] * bool(self.interval) + draws

    def write(self, targets: Mapping[str, io.Target], parts: Parts, results: Mapping[str, Any]) -> None:
        """One at a time, so that memory does not grow with their number."""
        made = {
            # Under one seed, the errors of unrelated parts would go together.
            part: self._made(result, parts.arguments[part]["seed"] + number)
            for number, (part, result) in enumerate(results.items())
        }
        for name in self.names:
            with ExitStack() as stack:
                updates = {
                    part: io.Update(_ready(next(own), parts.arguments[part], stack))
                    for part, own in made.items()
                }
                targets[name].write(parts.source, updates)

    def _made(self, result: Any, seed: int) -> Iterator[Any]:
        if self.interval:
            yield from result.interval(self.interval)
        yield from result.draws(self.draws, seed)


def _ready(data: Any, arguments: Mapping[str, Any], stack: ExitStack) -> Any:
    if not arguments["run"]:
        return data
    from tenfill.tiled.spooling import spooled

    return stack.enter_context(spooled(data, arguments["data"].data, arguments["run"], arguments["workers"]))
