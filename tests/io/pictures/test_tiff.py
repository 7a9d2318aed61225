import re

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp

from tenfill import io
from tenfill.errors import InputError

PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)}
LAYOUT_TAGS = {"StripOffsets", "StripByteCounts", "TileOffsets", "TileByteCounts"}


def tags_of(path):
    with tifffile.TiffFile(path) as file:
        return [
            {t.name: t.value for t in page.aspage().tags if t.name not in LAYOUT_TAGS} for page in file.pages
        ]


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((5, 40, 36), {}),
        ((5, 40, 36), {"byteorder": ">", "imagej": True, "metadata": {"axes": "TYX", "finterval": 2}}),
        ((5, 40, 36), {"imagej": True, "truncate": True}),
        ((2, 5, 40, 36), {"ome": True, "compression": "lzw", "predictor": True, "rowsperstrip": 7}),
        ((5, 40, 36), {"compression": "zstd", "tile": (16, 16), "bigtiff": True, "byteorder": ">"}),
        ((2, 40, 36, 3), {"compression": "zlib", "photometric": "rgb"}),
        ((3, 40, 36), {"compression": "packbits", "photometric": "rgb", "planarconfig": "separate"}),
    ],
)
def test_a_stack_keeps_every_tag(tmp_path, rng, rewrite, shape, settings):
    truth = rng.integers(1, 2**16, shape, np.uint16)
    tifffile.imwrite(tmp_path / "in.tif", truth * (rng.random(shape) < 0.5), resolution=(3, 3), **settings)
    out = rewrite(tmp_path / "in.tif", lambda _: truth, companions={"filled": lambda data: data == 0})
    assert np.array_equal(tifffile.imread(out), truth)
    assert tags_of(out) == tags_of(tmp_path / "in.tif")
    assert np.array_equal(
        tifffile.imread(tmp_path / "out_filled.tif"), tifffile.imread(tmp_path / "in.tif") == 0
    )


def test_pages_saved_one_by_one_are_one_stack(tmp_path, rng, rewrite):
    stack = rng.random((5, 6, 7), np.float32)
    for page in stack:
        tifffile.imwrite(tmp_path / "in.tif", page, append=True)
    out = rewrite(tmp_path / "in.tif", lambda data: data + 1)
    assert np.array_equal(tifffile.imread(out, key=range(5)), stack + 1)


def test_jpeg_inside_tiff_is_not_compressed_again(tmp_path, rng, rewrite):
    tifffile.imwrite(tmp_path / "in.tif", rng.integers(0, 256, (32, 32, 3), np.uint8), compression="jpeg")
    out = rewrite(tmp_path / "in.tif", lambda data: data // 2)
    assert np.array_equal(Image.open(out), tifffile.imread(tmp_path / "in.tif") // 2)
    assert np.array_equal(tifffile.imread(out), Image.open(out))


def test_alpha_marks_gaps_in_tiff(tmp_path, rng, rewrite):
    pixels = rng.integers(1, 256, (6, 5, 4), np.uint8)
    pixels[2, 3, 3] = 0
    Image.fromarray(pixels).save(tmp_path / "in.tif", compression="tiff_lzw")
    pixels[2, 3] = 9, 9, 9, 255
    assert np.array_equal(Image.open(rewrite(tmp_path / "in.tif", lambda data: data.filled(9))), pixels)


def test_nodata_marks_gaps_on_every_page(tmp_path, rng, rewrite):
    stack = rng.integers(0, 5, (5, 6, 7), np.uint8)
    tifffile.imwrite(tmp_path / "in.tif", stack, extratags=[("GDAL_NODATA", "s", 0, "0", False)])
    out = rewrite(tmp_path / "in.tif", lambda data: data.filled(9))
    assert np.array_equal(tifffile.imread(out), np.where(stack, stack, 9))


@pytest.mark.parametrize("origin", ["in/a.tif", "in"])
def test_a_fill_is_never_nodata_and_fits_the_bits_that_are_used(tmp_path, rewrite, origin):
    (tmp_path / "in").mkdir()
    create(tmp_path / "in/a.tif", np.array([[[7, 4095, 9]]], np.uint16), nodata=4095, nbits=12).close()
    rewrite(tmp_path / origin, 5000)
    with rasterio.open(tmp_path / ("out/a.tif" if origin == "in" else "in/out.tif")) as file:
        assert file.read().tolist() == [[[7, 4094, 9]]]


@pytest.mark.parametrize(
    ("name", "sidecar", "out"),
    [
        ("in.tif", "in.tfw", "out.tif"),
        ("in.tif", "in.TFW", "out.tiff"),
        ("in.tif", "in.tifw", "out.tif"),
        ("in.tif", "in.wld", "out.tif"),
        ("in.png", "in.pgw", "out.png"),
        ("in.jpg", "in.jgw", "out.png"),
        ("in/a.jpg", "in/a.jgw", "out/a.png"),
    ],
)
def test_the_place_in_a_world_file_is_kept(tmp_path, rewrite, name, sidecar, out):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    Image.new("L", (7, 6), 9).save(tmp_path / name)
    (tmp_path / sidecar).write_text("30\n0\n0\n-30\n500015\n3999985\n")
    rewrite(tmp_path / name.split("/")[0], abs, out.split("/")[0])
    with rasterio.open(tmp_path / out) as file:
        assert file.transform == PLACE["transform"]


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_nodata_in_a_sidecar_marks_gaps_and_its_statistics_are_not_kept(tmp_path, rewrite):
    tifffile.imwrite(tmp_path / "in.tif", np.array([[7, 255]], np.uint8))
    (tmp_path / "in.tif.aux.xml").write_text(
        '<PAMDataset><SRS>EPSG:32633</SRS><PAMRasterBand band="1"><NoDataValue>255</NoDataValue>'
        '<Metadata><MDI key="STATISTICS_MAXIMUM">7</MDI></Metadata></PAMRasterBand></PAMDataset>'
    )
    with rasterio.open(rewrite(tmp_path / "in.tif", 9)) as file:
        assert (file.read().tolist(), file.crs, file.nodata) == ([[[7, 9]]], PLACE["crs"], 255)
        assert float(file.tags(1)["STATISTICS_MAXIMUM"]) == 9


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_a_companion_has_the_control_points(tmp_path, rewrite):
    points = [GroundControlPoint(row, column, 10 + column, 50 - row) for row in (0, 1) for column in (0, 2)]
    with rasterio.open(
        tmp_path / "in.tif", "w", "GTiff", 2, 1, 1, "EPSG:4326", dtype="uint8", gcps=points
    ) as file:
        file.write(np.ones((1, 1, 2), "u1"))
    rewrite(tmp_path / "in.tif", abs, companions={"filled": np.ma.getmaskarray})
    with rasterio.open(tmp_path / "out_filled.tif") as flags:
        assert ([point.x for point in flags.gcps[0]], flags.gcps[1]) == ([10, 12, 10, 12], "EPSG:4326")


@pytest.mark.parametrize(("dtype", "said"), [("i2", "32767"), ("i2", "-9999.0"), ("f4", "-3.4028235e+38")])
def test_nodata_is_read_as_it_is_written(tmp_path, dtype, said):
    stack = np.zeros((5, 6, 7), dtype)
    stack[1, 2, 3] = float(said)
    tifffile.imwrite(tmp_path / "in.tif", stack, extratags=[("GDAL_NODATA", "s", 0, said, False)])
    assert np.array_equal(io.read(tmp_path / "in.tif").parts[""].mask, stack != 0)


def test_ome_planes_are_found_in_the_output_and_not_in_the_input(tmp_path, rewrite):
    tifffile.imwrite(tmp_path / "in.ome.tif", np.ones((5, 6, 7), "u1"), metadata={"axes": "ZYX"})
    xml = re.sub(r' UUID="[^"]*"', "", tifffile.tiffcomment(tmp_path / "in.ome.tif"))
    xml = re.sub("(<TiffData[^>]*)/>", r'\1><UUID FileName="in.ome.tif">urn:uuid:1</UUID></TiffData>', xml)
    tifffile.tiffcomment(tmp_path / "in.ome.tif", xml)
    out = rewrite(tmp_path / "in.ome.tif", lambda data: data + 1)
    assert 'FileName="out.ome.tif"' in tifffile.tiffcomment(out)
    assert (tifffile.imread(out) == 2).all()


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits"])
def test_bits_stay_in_reverse_order(tmp_path, rng, rewrite, compression):
    pixels = rng.integers(0, 256, (6, 7), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "in.tif", compression=compression, tiffinfo={266: 2})
    assert np.array_equal(Image.open(rewrite(tmp_path / "in.tif", lambda data: data // 2)), pixels // 2)


@pytest.mark.parametrize("is_ramp", [False, True])
def test_a_palette_is_filled_in_colours_unless_it_is_a_ramp(tmp_path, rng, rewrite, is_ramp):
    greys = np.arange(256) if is_ramp else rng.permutation(256)
    indices = np.arange(256, dtype="u1").reshape(16, 16)
    tifffile.imwrite(tmp_path / "in.tif", indices, colormap=np.tile(257 * greys, (3, 1)).astype("u2"))
    assert io.read(tmp_path / "in.tif").parts[""].ndim == (2 if is_ramp else 3)
    out = rewrite(tmp_path / "in.tif", 90, missing=7)
    assert np.array_equal(np.asarray(Image.open(out).convert("L")).ravel(), np.where(greys == 7, 90, greys))


def test_unlike_pages_are_refused(tmp_path):
    for size in (5, 6):
        tifffile.imwrite(tmp_path / "in.tif", np.ones((size, 7)), append=True)
    with pytest.raises(InputError, match="different sizes"):
        io.read(tmp_path / "in.tif")


def create(path, values, **settings):
    shape = dict(zip(("count", "height", "width"), values.shape, strict=True))
    file = rasterio.open(path, "w", driver="GTiff", dtype=values.dtype, **shape, **PLACE, **settings)
    file.write(values)
    return file


def description_of(path):
    with rasterio.open(path) as file:
        structure = file.tags(ns="IMAGE_STRUCTURE")
        return file.profile, file.tags(), structure, file.scales, file.descriptions, file.overviews(1)


@pytest.mark.parametrize(
    "layout",
    [
        {"driver": "GTiff", "interleave": "band"},
        {
            "driver": "GTiff",
            "tiled": True,
            "blockxsize": 16,
            "blockysize": 32,
            "compress": "lzw",
            "predictor": 2,
        },
        {"driver": "COG", "blocksize": 128, "compress": "deflate", "predictor": "yes"},
    ],
)
def test_geotiff_keeps_its_place_and_structure(tmp_path, rng, rewrite, layout):
    values = rng.integers(0, 10, (2, 150, 140), np.uint16)
    with create(tmp_path / "plain.tif", values, nodata=0) as file:
        file.update_tags(sensor="OLI")
        file.scales, file.descriptions = (0.1, 0.2), ("red", "near infrared")
    rasterio.shutil.copy(tmp_path / "plain.tif", tmp_path / "in.tif", **layout)

    out = rewrite(tmp_path / "in.tif", 0, companions={"filled": np.ma.getmaskarray})
    assert description_of(out) == description_of(tmp_path / "in.tif")
    with rasterio.open(out) as file, rasterio.open(tmp_path / "out_filled.tif") as flags:
        assert np.array_equal(file.read(), np.maximum(values, 1))
        assert np.array_equal(flags.read(), values == 0)
        assert (flags.crs, flags.transform) == (file.crs, file.transform)


@pytest.mark.parametrize("marked_by", ["alpha", "mask", "mask beside JPEG"])
def test_filled_pixels_leave_the_geotiff_mask(tmp_path, rng, rewrite, marked_by):
    values = rng.integers(1, 256, (4, 16, 16), np.uint8)
    values[3] = 255
    values[3, :2] = 0
    if marked_by == "alpha":
        with create(tmp_path / "in.tif", values) as file:
            file.colorinterp = [ColorInterp[name] for name in ("red", "green", "blue", "alpha")]
    else:
        settings = {"compress": "jpeg", "photometric": "ycbcr"} if "JPEG" in marked_by else {}
        with create(tmp_path / "in.tif", values[:3], **settings) as file:
            file.write_mask(values[3])

    def fill_first_row(data):
        data = data.copy()
        data[:, 0] = 9
        return data

    with (
        rasterio.open(tmp_path / "in.tif") as given,
        rasterio.open(rewrite(tmp_path / "in.tif", fill_first_row)) as out,
    ):
        assert (
            out.read([1, 2, 3], masked=True).tolist()
            == fill_first_row(given.read([1, 2, 3], masked=True)).tolist()
        )


def test_a_palette_keeps_its_colours_when_nearly_every_pixel_changes(tmp_path, rng, rewrite):
    greys = 4 * rng.permutation(64)
    colormap = np.tile(257 * np.pad(greys, (0, 192)), (3, 1)).astype("u2")
    tifffile.imwrite(tmp_path / "in.tif", np.arange(64, dtype="u1").reshape(8, 8), colormap=colormap)
    out = rewrite(tmp_path / "in.tif", lambda data: data + (data > 0))
    assert np.array_equal(np.asarray(Image.open(out).convert("L")).ravel(), greys)
