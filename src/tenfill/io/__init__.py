"""Files in, the same files out. Nothing here knows of the solver.

output = check_output(path, out, force=False, companions=["std"])
source = read(path)
output.check(source)
output.write(source, {name: Update(new_values, {"std": std}) for name in source.parts})
"""

from tenfill.atomic import atomic, check_writable
from tenfill.io.formats import read
from tenfill.io.output import Output, check_output
from tenfill.io.source import Data, ReadOptions, Source, Update

__all__ = [
    "Data",
    "Output",
    "ReadOptions",
    "Source",
    "Update",
    "atomic",
    "check_output",
    "check_writable",
    "read",
]
