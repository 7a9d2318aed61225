"""Delimited text as the places of its fields, so that some can change and every other byte stay."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# The rarer mark wins, because a semicolon file's decimals and names may hold as many commas.
_DELIMITERS = (b"\t", b";", b"|", b",")
_SAMPLE = 1 << 18

Edits = tuple[np.ndarray, np.ndarray, pa.Array]  # starts, ends, and the bytes to put between them


@dataclass(frozen=True)
class Delimited:
    content: bytes
    delimiter: bytes
    starts: np.ndarray  # of each field
    ends: np.ndarray
    first: np.ndarray  # each record's first field
    counts: np.ndarray  # of each record's fields; 0 for a comment

    def fields(self, records: np.ndarray, column: int) -> pa.Array:
        """The bytes of one field of these records, quotes and all; none where a record is too short."""
        exists = column < self.counts[records]
        fields = self.first[records] + np.where(exists, column, 0)
        starts = self.starts[fields]
        pieces = _pieces(self.content, starts, np.where(exists, self.ends[fields], starts))
        return pieces.take(np.arange(1, len(pieces), 2))

    def text(self, column: int) -> pa.Array:
        text = pc.utf8_trim_whitespace(
            self.fields(np.arange(len(self.first)), column).cast(pa.large_string())
        )
        quoted = pc.and_(pc.starts_with(text, '"'), pc.ends_with(text, '"'))
        if not pc.any(quoted).as_py():
            return text
        inner = pc.replace_substring(pc.utf8_slice_codeunits(text, 1, -1), '""', '"')
        return pc.if_else(quoted, pc.utf8_trim_whitespace(inner), text)

    def line_starts(self, records: np.ndarray) -> np.ndarray:
        return self.starts[self.first[records]]

    def line_ends(self, records: np.ndarray) -> np.ndarray:
        return self.ends[self.first[records] + self.counts[records] - 1]

    def edited(self, edits: Sequence[Edits]) -> bytes:
        """The content with the edits made. Those at one place keep their order."""
        if not edits:
            return self.content
        starts, ends = (np.concatenate([edit[side] for edit in edits]) for side in (0, 1))
        order = np.argsort(starts, kind="stable")
        pieces = _pieces(self.content, starts[order], ends[order])
        chosen = np.arange(len(pieces))
        chosen[1::2] = len(pieces) + order
        joined = pa.concat_arrays([pieces, *(edit[2] for edit in edits)]).take(chosen)
        return joined.buffers()[2][: pc.sum(pc.binary_length(joined)).as_py()].to_pybytes()


def find_delimiter(content: bytes) -> bytes:
    """The mark that most lines have outside quotes, a header among them; failing that, runs of spaces."""
    lines = re.sub(rb'"[^"]*"', b"x", content[:_SAMPLE]).splitlines()
    lines = [line for line in lines if line.strip() and not line.startswith((b"# ", b"##"))]
    common = [mark for mark in _DELIMITERS if 2 * sum(mark in line for line in lines) > len(lines)]
    if not common:
        return b" " if 2 * sum(b" " in line.strip() for line in lines) > len(lines) else b","
    # A list such as "a;b" in a text column starts on a later line than the real delimiter.
    usual = {mark: mode(line.count(mark) for line in lines if mark in line) for mark in common}
    header = next(line for line in lines if any(line.count(mark) == usual[mark] for mark in common))
    return next(mark for mark in common if mark in header)


def split(content: bytes, delimiter: bytes) -> Delimited:
    codes = np.frombuffer(content + b"\n" * (not content.endswith((b"\n", b"\r"))), np.uint8)
    is_end = (codes == ord("\n")) | (codes == ord("\r"))
    is_mark = codes == delimiter[0]
    if delimiter == b" ":  # a field keeps the spaces before it, and the last one those after it too
        is_mark[1:] &= ~is_mark[:-1] & ~is_end[:-1]
        is_mark[0] = False
        is_mark[[match.start() for match in re.finditer(rb"(?<! ) +(?![^\r\n])", content)]] = False
    is_end[1:] &= (codes[1:] != ord("\n")) | (codes[:-1] != ord("\r"))
    ends = np.flatnonzero(is_mark | is_end)
    if b'"' in content:
        # Only a quote at the start of a field opens one: 5" of rain is text.
        edge = re.escape(delimiter) + rb"\r\n"
        quoted = rb'"(?:(?<![^%b]")|(?<=[%b] "))[^"]*+(?:""[^"]*+)*+"(?= *(?![^%b]))' % (edge, edge, edge)
        bounds = np.array([match.span() for match in re.finditer(quoted, content)], np.int64).ravel()
        ends = ends[bounds.searchsorted(ends, side="right") % 2 == 0]
    two_bytes = (codes[ends[:-1]] == ord("\r")) & (codes[ends[:-1] + 1] == ord("\n"))
    starts = np.append(0, ends[:-1] + 1 + two_bytes)
    last = np.flatnonzero(is_end[ends])
    counts = np.diff(last, prepend=-1)
    first = last + 1 - counts
    opening, following = codes[starts[first]], codes.take(starts[first] + 1, mode="clip")
    counts[(opening == ord("#")) & np.isin(following, list(b"# \r\n"))] = 0
    return Delimited(content, delimiter, starts, ends, first, counts)


def _pieces(content: bytes, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """The content cut at these rising places, with no copy. The ranges themselves are the odd pieces."""
    offsets = np.concatenate([[0], np.column_stack([starts, ends]).ravel(), [len(content)]]).astype(np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
