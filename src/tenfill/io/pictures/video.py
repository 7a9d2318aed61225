"""Video, through PyAV: height x width [x colour] x frame. It is written without loss."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import av
import numpy as np

from tenfill.errors import InputError
from tenfill.io.pictures.alpha import colours, repaint
from tenfill.io.pictures.orientation import BY_DEGREES
from tenfill.io.source import ReadOptions, Source, Update

MAX_CELLS = 2**30  # a small file can decode to far more than memory holds
_COLOUR_TAGS = ("color_primaries", "color_trc")  # what the numbers of red, green and blue mean, as in HDR

# By channels and whether they have over 8 bits: the layout of the array, and FFV1's equal of it.
_LAYOUTS = {
    (1, False): ("gray", "gray"),
    (1, True): ("gray16le", "gray16le"),
    (3, False): ("rgb24", "bgr0"),
    (3, True): ("gbrp16le", "gbrp16le"),
    (4, False): ("rgba", "bgra"),
    (4, True): ("gbrap16le", "gbrap16le"),
}


def read(path: Path, options: ReadOptions) -> Source:
    with av.open(path.absolute()) as container:
        if not container.streams.video:
            raise InputError(f"{path} holds no video. Check the file.")
        stream = container.streams.video[0]
        codec = stream.codec_context
        codec.thread_type = "AUTO"
        layout, ffv1_layout = _LAYOUTS[_channels(codec.format)]
        cells = codec.width * codec.height * _channels(codec.format)[0]
        _check_size(path, cells * (container.duration or 0) / av.time_base * (stream.average_rate or 0))
        pictures, rotation = [], 0
        times: list[Any] = []
        for frame in container.decode(stream):
            pictures.append(np.atleast_3d(frame.to_ndarray(format=layout)))
            times.append(frame.pts)
            rotation = frame.rotation
            _check_size(path, cells * len(pictures))
    frames = np.stack(pictures)
    del pictures
    has_alpha = frames.shape[-1] == 4

    def add_streams(original: Any, copy: Any, suffix: str) -> tuple[Any, dict[int, Any]]:
        """The new video stream, and the copies of sound and subtitles by their index in the original."""
        old = original.streams.video[0]
        if suffix in (".mkv", ".avi"):
            video = copy.add_stream("ffv1", old.average_rate or old.guessed_rate)
            video.codec_context.pix_fmt = ffv1_layout
        elif layout == "rgb24":
            video = copy.add_stream("libx264rgb", old.average_rate, {"qp": "0", "preset": "veryfast"})
            video.codec_context.pix_fmt = layout
        else:
            raise InputError(
                f"{suffix} cannot hold the pixels of {path.name} without loss. Name the output .mkv."
            )
        video.codec_context.width = old.codec_context.width
        video.codec_context.height = old.codec_context.height
        video.time_base = video.codec_context.time_base = old.time_base
        if old.sample_aspect_ratio:
            video.codec_context.sample_aspect_ratio = old.sample_aspect_ratio
        for tag in _COLOUR_TAGS:
            setattr(video.codec_context, tag, getattr(old.codec_context, tag))
        if rotation:
            video.set_display_rotation(rotation)
        others = {}
        for other in original.streams:
            if other is not old and other.type in ("audio", "subtitle", "video"):
                others[other.index] = copy.add_stream_from_template(other, opaque=True)
                others[other.index].metadata.update(other.metadata)
        copy.metadata.update(original.metadata)
        video.metadata.update(old.metadata)
        return video, others

    def check(target: Path) -> None:
        suffix = target.suffix.lower()
        muxer = "matroska" if suffix == ".mkv" else suffix[1:]
        try:
            with av.open(path.absolute()) as original, av.open(BytesIO(), "w", muxer) as copy:
                add_streams(original, copy, suffix)
                copy.start_encoding()
        except InputError:
            raise
        except (ValueError, av.FFmpegError) as error:
            raise InputError(
                f"{suffix} cannot hold every stream of {path.name}. Name the output .mkv or .mov."
            ) from error

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        with av.open(path.absolute()) as original, av.open(target.absolute(), "w") as copy:
            video, others = add_streams(original, copy, target.suffix.lower())
            old: Any = original.streams.video[0]
            step = round(1 / (old.time_base * (old.average_rate or 1)))
            # AVI does not say when reordered frames are shown.
            in_order = None not in times and times == sorted(set(times))
            for packet in original.demux():
                if packet.stream_index in others and packet.size:
                    packet.stream = others[packet.stream_index]
                    copy.mux(packet)
            for index, pixels in enumerate(frames):
                painted = repaint(pixels, has_alpha, updates[""].values[..., index])
                frame = av.VideoFrame.from_ndarray(painted[..., 0] if "gray" in layout else painted, layout)
                frame.pts, frame.time_base = times[index] if in_order else index * step, old.time_base
                for tag in _COLOUR_TAGS:
                    setattr(frame, tag, getattr(old.codec_context, tag))
                copy.mux(video.encode(frame))
            copy.mux(video.encode())

    values = colours(frames, has_alpha)
    values = values.transpose(*range(1, values.ndim), 0)
    return Source({"": values}, write, check=check, orientation=BY_DEGREES.get(rotation % 360, 1))


def _channels(pixel_format: Any) -> tuple[int, bool]:
    components = pixel_format.components
    has_alpha = any(component.is_alpha for component in components)
    count = 4 if has_alpha else 1 if pixel_format.name.startswith("gray") else 3
    return count, components[0].bits > 8


def _check_size(path: Path, cells: float) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} decodes to over {MAX_CELLS:,} values. Cut it into shorter clips.")
