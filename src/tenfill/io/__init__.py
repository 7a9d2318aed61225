"""Files in, the same files out. Nothing here knows of the solver.

output = check_output(path, out, force=False, companions=["std"])
source = read(path)
output.check(source)
output.write(source, {name: Update(new_values, {"std": std}) for name in source.parts})
"""

from tenfill.atomic import atomic, check_writable
from tenfill.io.many.files import locate
from tenfill.io.origin import Origin, Target, check_output, files_of, read
from tenfill.io.source import Data, ReadOptions, Source, Update

__all__ = [
    "Data",
    "Origin",
    "ReadOptions",
    "Source",
    "Target",
    "Update",
    "atomic",
    "check_output",
    "check_writable",
    "files_of",
    "locate",
    "read",
]
