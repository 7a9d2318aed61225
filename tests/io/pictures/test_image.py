from io import BytesIO

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageSequence, PngImagePlugin

from tenfill import io
from tenfill.errors import InputError
from tenfill.io.pictures import png
from tenfill.plan.jobs import make_plan
from tenfill.plan.options import Options


def data_of(path):
    return io.read(path).parts[""]


def frames_of(path, mode="RGBA"):
    with Image.open(path) as image:
        pairs = [(np.array(f.convert(mode)), f.info.get("duration")) for f in ImageSequence.Iterator(image)]
    return np.stack([frame for frame, _ in pairs]), [duration for _, duration in pairs]


def corner(value):
    def change(data):
        data = data.copy()
        data[0, 0] = value
        return data

    return change


@pytest.mark.parametrize(("suffix", "channels"), [(".png", 4), (".png", 2), (".webp", 4)])
def test_transparent_pixels_are_gaps_and_turn_opaque_when_filled(tmp_path, rng, rewrite, suffix, channels):
    pixels = rng.integers(1, 256, (6, 5, channels), np.uint8)
    pixels[0, :2, -1] = 0
    path = tmp_path / f"in{suffix}"
    Image.fromarray(pixels).save(path, lossless=True, exact=True)
    assert np.argwhere(np.atleast_3d(data_of(path).mask)[..., 0]).tolist() == [[0, 0], [0, 1]]
    pixels[0, 0] = [*[9] * (channels - 1), 255]
    assert np.array_equal(Image.open(rewrite(path, corner(9))), pixels)


@pytest.mark.parametrize("shape", [(6, 5), (6, 5, 3), (6, 5, 4)])
def test_16_bit_png_keeps_every_bit(tmp_path, rng, rewrite, shape):
    pixels = rng.integers(1, 2**16, shape, np.uint16)
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(pixels))
    out = rewrite(tmp_path / "in.png", corner(40_000))
    np.atleast_3d(pixels)[0, 0, :3] = 40_000
    assert np.array_equal(imagecodecs.png_decode(out.read_bytes()), pixels)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
def test_png_keeps_its_pixels_and_metadata(tmp_path, rng, rewrite, mode):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Author", "Ada")
    image = Image.fromarray(rng.integers(0, 256, (6, 5, 3), np.uint8)).convert(mode)
    image.save(tmp_path / "in.png", pnginfo=notes, dpi=(300, 300))
    out = Image.open(rewrite(tmp_path / "in.png", corner(0)))
    assert out.info == Image.open(tmp_path / "in.png").info
    assert out.mode == mode.replace("P", "RGB")
    assert np.array_equal(out.convert("RGB"), corner(0)(np.array(image.convert("RGB"))))


@pytest.mark.parametrize("origin", ["in/a.png", "in"])
def test_a_fill_of_a_bilevel_image_stays_within_its_one_bit(tmp_path, origin):
    (tmp_path / "in").mkdir()
    Image.fromarray(np.eye(4, dtype=bool)).save(tmp_path / "in/a.png")
    plan = make_plan(io.read(tmp_path / origin).hinted(""), Options())
    assert plan.entries[None].limits.high == 1


def test_jpeg_becomes_png_with_its_orientation(tmp_path, rng, rewrite):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(rng.integers(0, 256, (6, 5, 3), np.uint8)).save(tmp_path / "in.jpg", exif=exif)
    out = Image.open(rewrite(tmp_path / "in.jpg", corner(9), "out.png"))
    assert out.getexif()[274] == 6
    assert np.array_equal(out, corner(9)(np.array(Image.open(tmp_path / "in.jpg"))))


@pytest.mark.parametrize("name", ["out.gif", "out.png"])
def test_an_animation_keeps_observed_colours_timing_and_repeated_frames(tmp_path, rng, rewrite, name):
    palette = rng.integers(0, 256, (200, 3), np.uint8)
    first, *rest = (Image.fromarray(palette[rng.integers(0, 200, (30, 30))]) for _ in range(4))
    first.save(tmp_path / "in.gif", save_all=True, append_images=rest, duration=[20, 50, 30, 70], loop=0)
    given, durations = frames_of(tmp_path / "in.gif", "RGB")
    wanted = given.copy()
    wanted[0, :10] = rng.integers(100, 120, (10, 30, 3))
    wanted[2] = wanted[3] = wanted[1]

    out = rewrite(tmp_path / "in.gif", lambda _: np.moveaxis(wanted, 0, -1), name)
    written, written_durations = frames_of(out, "RGB")
    assert written_durations == durations
    assert Image.open(out).info["loop"] == 0
    assert np.array_equal(written[0, 10:], given[0, 10:])
    assert np.array_equal(written[1], given[1])
    if name == "out.png":
        assert np.array_equal(written, wanted)
    assert np.abs(written[0].astype(int) - wanted[0]).max() <= (8 if name == "out.gif" else 0)


@pytest.mark.parametrize(("channels", "dtype"), [(1, "u1"), (1, "u2"), (2, "u1"), (3, "u1"), (4, "u1")])
def test_every_frame_of_a_png_comes_back_however_little_it_changes(rng, channels, dtype):
    frames = np.repeat(rng.integers(0, np.iinfo(dtype).max, (1, 9, 7, channels), dtype), 5, axis=0)
    frames[2:, 3:5, 2:6] = 0
    durations = [10, 0, 1000 / 30, 70_000, 20]
    with Image.open(BytesIO(png.encode(frames, durations, 3))) as image:
        assert (image.n_frames, image.info["loop"]) == (5, 3)
        for index, frame in enumerate(frames):
            image.seek(index)
            assert np.array_equal(np.atleast_3d(image), frame)
            assert image.info["duration"] == pytest.approx(durations[index])


def test_gif_gaps_that_are_left_stay_transparent(tmp_path, rewrite):
    image = Image.fromarray(np.array([[0, 0], [1, 2]], np.uint8))
    image.putpalette([0, 0, 0, 10, 20, 30, 40, 50, 60])
    image.save(tmp_path / "in.gif", transparency=0)
    (written,), _ = frames_of(rewrite(tmp_path / "in.gif", corner(9)))
    assert written[..., 3].tolist() == [[255, 0], [255, 255]]
    assert written[:, 0, :3].tolist() == [[9, 9, 9], [10, 20, 30]]


def test_a_format_that_would_lose_colours_is_refused(tmp_path, rng, rewrite):
    Image.fromarray(rng.integers(0, 256, (30, 30, 3), np.uint8)).save(tmp_path / "in.png")
    with pytest.raises(InputError, match=r"Name the output \.png"):
        rewrite(tmp_path / "in.png", corner(9), "out.gif")


def test_a_folder_is_stacked_in_natural_order_and_written_under_the_same_names(tmp_path, rewrite):
    folder = tmp_path / "in"
    folder.mkdir()
    for name, level in (("f10.png", 30), ("f2.JPG", 20), ("f1.tif", 10)):
        Image.new("RGB", (5, 6), (level,) * 3).save(folder / name)
    (folder / "notes.txt").write_text("kept")
    (folder / "._f1.png").write_text("left by macOS")
    assert data_of(folder).shape == (6, 5, 3, 3)
    assert data_of(folder)[0, 0, 0].tolist() == [10, 20, 30]

    out = rewrite(folder, corner(9))
    assert (out / "notes.txt").read_text() == "kept"
    for name, level in (("f10.png", 30), ("f2.png", 20), ("f1.tif", 10)):
        assert np.array_equal(Image.open(out / name), corner(9)(np.full((6, 5, 3), level)))
    assert np.load(rewrite(folder, corner(9), "out.npy")).shape == (6, 5, 3, 3)


def test_a_folder_of_unlike_images_names_the_odd_one(tmp_path):
    Image.new("L", (5, 6)).save(tmp_path / "a.png")
    Image.new("L", (6, 5)).save(tmp_path / "b.png")
    with pytest.raises(InputError, match=r"b\.png is 5 x 6 uint8, but a\.png is 6 x 5"):
        io.read(tmp_path)
