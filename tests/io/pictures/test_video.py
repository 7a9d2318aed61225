import av
import numpy as np
import pytest

from tenfill import io
from tenfill.errors import InputError
from tenfill.io.pictures import video


def record(path, pictures, codec, layout, stored_as):
    with av.open(path, "w") as file:
        file.metadata["title"] = "kept"
        stream = file.add_stream(codec, 25, width=32, height=16, pix_fmt=stored_as)
        sound = file.add_stream("aac", 8000, layout="mono")
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, layout)))
        tone = av.AudioFrame.from_ndarray(np.sin(np.arange(2048, dtype="f4"))[None], "fltp", "mono")
        tone.sample_rate, tone.pts = 8000, 0
        file.mux([*stream.encode(), *sound.encode(tone), *sound.encode()])


def play(path, layout):
    with av.open(path) as file:
        frames = list(file.decode(video=0))
        title = file.metadata["title"]
    with av.open(path) as file:
        sound = [bytes(packet) for packet in file.demux(audio=0)]
    steps = np.diff([frame.time for frame in frames]).round(3).tolist()
    return np.stack([frame.to_ndarray(format=layout) for frame in frames], axis=-1), (steps, sound, title)


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.mov"])
def test_video_is_written_without_loss_and_keeps_its_sound_and_timing(tmp_path, rng, rewrite, name):
    record(tmp_path / "in.mp4", rng.integers(0, 256, (6, 16, 32, 3), np.uint8), "libx264", "rgb24", "yuv420p")
    given, rest = play(tmp_path / "in.mp4", "rgb24")
    written, written_rest = play(rewrite(tmp_path / "in.mp4", lambda data: data // 2, name), "rgb24")
    assert np.array_equal(written, given // 2)
    assert written_rest == rest


@pytest.mark.parametrize(("layout", "shape"), [("gray16le", (16, 32)), ("gbrp16le", (16, 32, 3))])
def test_deep_video_keeps_its_bits_or_is_refused(tmp_path, rng, rewrite, layout, shape):
    pictures = rng.integers(0, 2**16, (3, *shape), np.uint16)
    record(tmp_path / "in.mkv", pictures, "ffv1", layout, layout)
    written, _ = play(rewrite(tmp_path / "in.mkv", lambda data: data // 2), layout)
    assert np.array_equal(written, np.moveaxis(pictures, 0, -1) // 2)
    with pytest.raises(InputError, match=r"Name the output \.mkv"):
        rewrite(tmp_path / "in.mkv", lambda data: data, "out.mp4")


def test_alpha_marks_gaps_in_video(tmp_path, rng, rewrite):
    pictures = rng.integers(1, 256, (3, 16, 32, 4), np.uint8)
    pictures[1, 2, 3, 3] = 0
    record(tmp_path / "in.mkv", pictures, "ffv1", "rgba", "bgra")
    written, _ = play(rewrite(tmp_path / "in.mkv", lambda data: data.filled(9)), "rgba")
    pictures[1, 2, 3] = 9, 9, 9, 255
    assert np.array_equal(written, np.moveaxis(pictures, 0, -1))


def test_a_video_past_the_limit_is_refused(tmp_path, monkeypatch):
    record(tmp_path / "in.mkv", np.zeros((6, 16, 32), np.uint8), "ffv1", "gray", "gray")
    monkeypatch.setattr(video, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="shorter clips"):
        io.read(tmp_path / "in.mkv")


def test_the_meaning_of_hdr_colours_is_kept(tmp_path, rewrite):
    tags = {"color_primaries": 9, "color_trc": 18}
    with av.open(tmp_path / "in.mkv", "w") as file:
        stream = file.add_stream("ffv1", 25, width=8, height=8, pix_fmt="yuv420p10le")
        frame = av.VideoFrame.from_ndarray(np.full((8, 8, 3), 99, "u1"), "rgb24").reformat(
            format="yuv420p10le"
        )
        for tag, value in tags.items():
            setattr(stream.codec_context, tag, value)
            setattr(frame, tag, value)
        file.mux([*stream.encode(frame), *stream.encode()])
    with av.open(rewrite(tmp_path / "in.mkv", abs)) as file:
        assert {tag: getattr(file.streams.video[0].codec_context, tag) for tag in tags} == tags
