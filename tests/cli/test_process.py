"""What only a real process shows: imports, terminals, signals and a disk that fills."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import tifffile

FILL = ["fill", "in.npy", "-o", "out.npy", "--method", "smooth"]


def start(folder, arguments, setup="", **streams):
    script = f"{setup}\nfrom tenfill.cli import main\nmain()"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen([sys.executable, "-c", script, *arguments], cwd=folder, text=True, **streams)


def without(*libraries):
    return f"import sys; sys.modules.update(dict.fromkeys({libraries}))"


@pytest.mark.parametrize("arguments", [[], ["--help"], ["fill", "--help"], ["--version"]])
def test_help_loads_no_heavy_library(tmp_path, arguments):
    process = start(tmp_path, arguments, without("numpy", "scipy", "rich", "matplotlib"))
    printed, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    assert "tenfill" in printed


def test_demo_needs_no_extra_and_shows_no_bar_in_a_pipe(tmp_path):
    extras = without("pandas", "xarray", "tifffile", "h5py", "av", "dask", "sklearn", "skimage")
    process = start(tmp_path, ["demo", "--method", "smooth"], extras)
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    assert "\x1b" not in printed + errors
    assert (tmp_path / "tenfill-demo.png").exists()


def test_a_terminal_gets_a_progress_bar(tmp_path, wave):
    screen, terminal = pty.openpty()
    process = start(tmp_path, FILL, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux says that the terminal has closed
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert "Wrote out.npy" in process.communicate()[0]
    assert b"Filling in.npy" in shown
    assert b"100%" in shown


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_while_writing_leaves_the_old_file_and_no_draft(tmp_path, wave, name, status):
    setup = f"""
import signal, numpy
signal.signal(signal.SIGINT, signal.default_int_handler)
numpy.save = lambda file, *_, **__: (file.write(b"half"), file.flush(), signal.raise_signal(signal.{name}))
"""
    (tmp_path / "out.npy").write_text("old")
    process = start(tmp_path, [*FILL, "--force"], setup)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.npy", "out.npy"]
    assert (tmp_path / "out.npy").read_text() == "old"


def test_a_signal_during_an_import_is_not_lost(tmp_path, wave):
    (tmp_path / "careless.py").write_text(
        "import signal\ntry:\n    signal.raise_signal(signal.SIGTERM)\nexcept BaseException:\n    pass\n"
    )
    setup = "import tenfill.io; read = tenfill.io.read\n"
    setup += "tenfill.io.read = lambda *given: __import__('careless') and read(*given)"
    process = start(tmp_path, FILL, setup)
    assert (process.communicate()[1], process.returncode) == ("", 143)
    assert not (tmp_path / "out.npy").exists()


def test_a_good_run_shows_no_warning_of_a_library(tmp_path):
    pixels = np.array([[5, 32767, 7]], np.int16)  # tifffile logs of this nodata, and rasterio warns of no map
    tifffile.imwrite(tmp_path / "in.tif", pixels, extratags=[("GDAL_NODATA", "s", 0, "32767", False)])
    printed, errors = start(tmp_path, ["fill", "in.tif", "-o", "out.tif", "--method", "smooth"]).communicate()
    assert (printed[:8], errors) == ("Filled 1", "")


def test_a_full_disk_gets_one_line_and_leaves_nothing(tmp_path, wave):
    setup = """
import resource, sys
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
"""
    process = start(tmp_path, FILL, setup)
    errors = process.communicate()[1]
    assert (process.returncode, errors) == (1, "tenfill: File too large: out.npy.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]
