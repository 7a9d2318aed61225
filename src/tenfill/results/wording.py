"""Summaries in words, for `print`."""

from collections.abc import Mapping, Sequence
from typing import Any

from tenfill.errors import listed

Summary = Mapping[str, Any]

_MOST_ROWS = 16
# Where the gaps lie that are left for each reason, and the cure.
_WHY_LEFT = {
    "skipped": ("skipped", ""),
    "unplaced": ("where a coordinate is missing", "To fill cells that lack a coordinate, give them one."),
    "never_observed": (
        "in series that were never observed",
        "To fill series that were never observed, mark where with only= (--only).",
    ),
    "too_long": ("in outages longer than the limit", "To fill longer outages, raise max_gap= (--max-gap)."),
    "category": ("in categories", "To fill categories, name them with variables= (--var)."),
    "text": (
        "in names, notes or dates",
        "Text is filled only if it has few labels, or kinds= (--kind) calls it a category.",
    ),
    "ignored": ("in ignored variables", ""),
    "flags": (
        "in flags or codes",
        "To fill flags or codes, name them with variables= (--var).",
    ),
    "coordinate": (
        "in coordinates",
        "To fill coordinates that are measured, as along a track, name them with variables= (--var).",
    ),
    "computed": ("in formulas or the index", "To fill those, store them as plain columns of values."),
    "not_named": ("in other variables", "To fill other variables, name them with variables= (--var)."),
    "other_sheet": ("in other sheets", "To fill another sheet, name it with --sheet."),
    "empty_row": ("in empty rows", "If empty rows are outages, add_rows=True (--add-rows) fills them."),
    "keyless_row": ("in rows with no key", "To fill rows that have no key, give them one."),
}
_VERDICTS = {
    "kept": "The saved model was checked on held-out cells, and suits this data.",
    "recalibrated": "The saved model suits this data. Its expected error did not, and was measured again.",
    "replaced": "The saved model does not suit this data: {}. A new one was learned, which "
    "model.save() (--save-model) keeps.",
}


def describe_fill(summary: Summary) -> str:
    filled, variables = summary["filled"], summary["variables"]
    lines = ["Nothing was filled." if summary["left"] else "There were no gaps to fill."]
    if filled:
        lines = [
            f"Filled {filled:,} of {_some(summary['cells'], 'cell')} ({_share(filled, summary['cells'])}) "
            f"by {summary['method']} in {summary['seconds']:.1f} s."
        ]
        measured = any(each["rmse"] is not None or each["wrong"] is not None for each in variables)
        if not measured:
            lines.append("No cells were held out, so the error is not known.")
        elif len(variables) == 1:
            measure = "RMSE " * (variables[0]["wrong"] is None)
            lines.append(f"Expected error ({measure}on held-out cells): {_error(variables[0])}.")
        if len(variables) > 1:
            lines += _by_variable(variables, measured)
    if saved := summary.get("saved_model"):
        lines.append(_VERDICTS[saved["verdict"]].format(saved["because"]))
    if others := summary["learned_from"]:
        lines.append(f"Also learned from: {listed(others, _MOST_ROWS)}. ignore= (--ignore) leaves one out.")
    if summary["denoised"]:
        lines.append("Cleaned the observed cells too.")
    if summary["nothing_to_learn"]:
        lines.append("There was nothing to learn: no model beat the mean on held-out cells.")
    if summary["uninformed"]:
        lines.append(f"Nothing informs {summary['uninformed']:,} of the filled cells: they hold a mean.")
    if summary["outliers"]:
        outliers = _some(summary["outliers"], "outlier")
        names = [each["name"] for each in variables if each["outliers"] and each["name"]]
        among = f"in {', '.join(names[:_MOST_ROWS])}" if names else "among the observed cells"
        lines.append(
            f"Did not trust {outliers} {among} when filling; the expected error allows for more like them. "
            "trust=True (--trust) learns from every cell."
        )
    if found := [each for each in variables if each["kind"] not in (None, "number")][:_MOST_ROWS]:
        kinds = (f"{each['name'] or 'the data'} ({each['kind']})" for each in found)
        lines.append(f"Kinds of value: {', '.join(kinds)}. kinds= (--kind) overrides them.")
    return "\n".join(lines + _notes(summary))


def describe_separation(summary: Summary) -> str:
    flagged, observed = summary["flagged"], summary["observed"]
    lines = [
        f"Flagged {flagged:,} of {_some(observed, 'observed cell')} ({_share(flagged, observed)}) "
        f"as sparse in {summary['seconds']:.1f} s."
    ]
    if summary["filled"]:
        lines.append(f"The low-rank part fills {_some(summary['filled'], 'gap')}.")
    return "\n".join(lines + _notes(summary))


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned lines, with the first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]


def _by_variable(variables: Sequence[Summary], measured: bool) -> list[str]:
    with_gaps = [each for each in variables if each["filled"] or each["left"]]
    rows = [["variable", "filled", "left", "expected error (RMSE)"]]
    rows += [[e["name"], f"{e['filled']:,}", f"{e['left']:,}", _error(e)] for e in with_gaps[:_MOST_ROWS]]
    lines = table([row if measured else row[:-1] for row in rows])
    if len(with_gaps) > _MOST_ROWS:
        lines.append(f"and {len(with_gaps) - _MOST_ROWS:,} more: see summary() (--json)")
    return [f"  {line}" for line in lines]


def _notes(summary: Summary) -> list[str]:
    lines = [_joined(summary["series"])] if "series" in summary else []
    if left := {why: cells for why, cells in summary["left_because"].items() if cells}:
        names = {why: f" ({listed(own, _MOST_ROWS)})" for why, own in summary["left_in"].items()}
        reasons = [f"{cells:,} {_WHY_LEFT[why][0]}{names.get(why, '')}" for why, cells in left.items()]
        lines.append(f"Gaps left empty: {'; '.join(reasons)}.")
        lines += filter(None, (_WHY_LEFT[why][1] for why in left))
    if summary["single_time"] and summary["filled"] and "skipped" not in left:
        lines.append(
            "One time step cannot tell land from cloud, so both are filled. skip= (--skip) leaves land out."
        )
    if summary.get("added_rows"):
        lines.append(f"Added {_some(summary['added_rows'], 'row')}.")
    elif summary.get("absent_rows"):
        lines.append(
            f"The table lacks {_some(summary['absent_rows'], 'row')}; add_rows=True (--add-rows) adds them."
        )
    if keys := summary.get("keys"):
        lines.append(f"Rows are placed by: {', '.join(map(str, keys))}.")
    if kept := summary.get("not_filled"):
        lines.append(f"Kept as given: {listed(kept, _MOST_ROWS)}.")
    return lines


def _joined(series: Summary) -> str:
    history = f" and {series['history']:,} of history" * bool(series["history"])
    span = f", from {' to '.join(series['span'])}" * bool(series["span"])
    return f"Joined {_some(series['files'], 'file')}{history} along time by {series['ordered_by']}{span}."


def _error(variable: Summary) -> str:
    if variable["wrong"] is not None:
        return f"{variable['wrong']:.1%} wrong"
    return "-" if variable["rmse"] is None else f"{figure(variable['rmse'])} {variable['units']}".strip()


def figure(number: float) -> str:
    return f"{number:,.0f}" if 100 <= number < 1e7 else f"{number:#.3g}"


def _some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _share(part: int, whole: int) -> str:
    return "under 0.1%" if 0 < part < whole / 1000 else f"{part / whole:.1%}"
