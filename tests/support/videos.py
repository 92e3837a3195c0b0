"""Small real video files."""

import subprocess

import av
import numpy as np

COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)]


def write_video(path, seed=0, frames=8, side=48, tone=None, width=None):
    """A pattern that slides, different for each seed; with a sine of `tone` hertz if given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    pattern = (
        random.integers(0, 255, (side // 8, (width or side) // 8, 3), np.uint8)
        .repeat(8, 0)
        .repeat(8, 1)
    )
    with av.open(str(path), "w", "mp4") as file:
        picture = file.add_stream(
            "libx264", rate=8, options={"preset": "ultrafast", "threads": "1"}
        )
        picture.height, picture.width = pattern.shape[:2]
        sound = None if tone is None else file.add_stream("aac", rate=16_000, layout="mono")
        for number in range(frames):
            moved = np.roll(pattern, number * (2 if seed % 2 else -2), axis=seed // 2 % 2)
            file.mux(picture.encode(av.VideoFrame.from_ndarray(moved, format="rgb24")))
        file.mux(picture.encode(None))
        if sound:
            wave = 0.3 * np.sin(2 * np.pi * tone * np.arange(2000 * frames) / 16_000)
            samples = av.AudioFrame.from_ndarray(wave[None].astype("f4"), "fltp", "mono")
            samples.sample_rate, samples.pts = 16_000, 0
            file.mux([*sound.encode(samples), *sound.encode(None)])
    return path


def write_colours(path, codec):
    """One second of each colour."""
    with av.open(str(path), "w") as file:
        picture = file.add_stream(codec, rate=8, width=64, height=48)
        for colour in np.repeat(COLOURS, 8, axis=0):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), colour, np.uint8), "rgb24")
            file.mux(picture.encode(frame))
        file.mux(picture.encode(None))
    return path.absolute()


def nearest_colour(pixel):
    return int(np.abs(np.subtract(COLOURS, pixel[:3])).sum(1).argmin())


def ffmpeg(arguments, *more):
    command = ["ffmpeg", "-v", "error", "-nostdin", "-y", *arguments.split(), *map(str, more)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def ffmpeg_frames(path, shape):
    raw = ffmpeg(
        "-i", path, *["-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    )
    return np.frombuffer(raw, np.uint8).reshape(-1, *shape)
