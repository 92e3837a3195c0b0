"""Reading all that a job asks of one video: frames, sound, duration, scenes and previews."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import numpy as np

from vidcap.media import decoders, previews, scenes, seeking, segments, sound, waves
from vidcap.media.finding import NO_FRAME_RATE, NOMINAL_RATE
from vidcap.media.fixes import last_fix
from vidcap.media.frame_folders import numbered_pictures, upright_picture
from vidcap.media.gathering import Answers, Gathering, NumberedFrames, gather
from vidcap.media.jobs import (
    BadSpan,
    BadVideo,
    DurationRequest,
    FixesRequest,
    FrameRequest,
    Job,
    Length,
    MfccRequest,
    Miscounted,
    Piece,
    Pixels,
    Playback,
    PlaybackRequest,
    PreviewRequest,
    RateRequest,
    Request,
    ScenesRequest,
    WaveformRequest,
    beat,
)
from vidcap.media.probe import Probe, Timeline, probe
from vidcap.media.remuxing import remux
from vidcap.media.sampling import overrun, shown_in


class _File:
    """A job's video. Each thing about it is found out once, and only if it is needed."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.has_only_spans = all(request.span for request in job.requests)

    @cached_property
    def probed(self) -> Probe:
        """What the packets promise. That is nothing, once they have been found wrong."""
        probed = probe(self.job.path)
        return Probe(runs=probed.runs) if self.job.count_by_decoding else probed

    @cached_property
    def timeline(self) -> Timeline:
        """The frames' times. The packets' promise is taken only where reading will check it.

        A whole file's frames are counted, and a span's are held against the seek index.
        """
        if self.probed.timeline and (self.probed.seek_index or not self.has_only_spans):
            return self.probed.timeline
        return decoders.decoded_timeline(self.job.path, self.probed.runs)

    @cached_property
    def playback(self) -> Playback:
        return decoders.playback(self.job.path)

    def every_frame(self, are_few_wanted: bool = False) -> NumberedFrames:
        """All the frames. decord converts each, so PyAV is quicker where few are wanted."""
        path, job = self.job.path, self.job
        # decord decodes ahead without limit while its frames wait, so it gets no slow reader.
        is_slow = any(isinstance(request, RateRequest | ScenesRequest) for request in job.requests)
        use_decord = (
            job.decoder == "decord"
            and not (self.has_only_spans or are_few_wanted or is_slow)
            and self.probed.suits_decord
            and decoders.is_plain(path)
        )
        frames, count = (decoders.decord_frames if use_decord else decoders.pyav_frames)(path), 0
        for count, convert in enumerate(frames, 1):
            beat()
            yield count - 1, convert
        if count != len(self.timeline.seconds):
            raise (
                BadVideo("it changed while it was read") if job.count_by_decoding else Miscounted()
            )

    def frames(self, wanted: list[int]) -> NumberedFrames:
        """The frames that are wanted, which are given in rising order, and perhaps others."""
        if not self.has_only_spans:
            return self.every_frame(are_few_wanted=2 * len(wanted) < len(self.timeline.seconds))
        if self.probed.seek_index:
            return seeking.chosen_frames(self.job.path, self.probed.seek_index, wanted)
        return islice(self.every_frame(), wanted[-1] + 1)

    def write_preview(self, request: PreviewRequest) -> None:
        """From the very frames and sound that the clip's features are taken from."""
        timeline, index = self.timeline, self.probed.seek_index
        start, end = request.span or (0.0, timeline.duration)
        clip = replace(
            timeline, origin=timeline.origin + start, duration=min(end, timeline.duration) - start
        )
        # Sound may be stored ahead of its pictures, and its decoder needs a run-up.
        earlier = max(int(np.searchsorted(timeline.seconds, start - 1)) - 1, 0)
        number = index.keyframe_before(earlier) if index else 0
        keyframe = int(index.stamps[number]) if index and number else None
        path = self.job.path
        wave = waves.aligned_wave(path, clip, previews.SOUND_RATE, keyframe)
        may_copy = not request.span and self.probed.timeline and path.is_file()
        if may_copy and remux(path, request.target, clip, wave):
            return
        shown = shown_in(timeline.seconds, request.span)
        frames = (convert() for number, convert in self.frames(list(shown)) if number in shown)
        edges = np.append(timeline.seconds[shown] - start, clip.duration).clip(min=0)
        previews.encode_preview(request, self.playback, frames, edges, wave)


class _Folder(_File):
    """Numbered pictures in the place of a file."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._files = numbered_pictures(job.path)
        self.playback = Playback(0.0, upright_picture(self._files[0]).size, has_sound=False)
        by_time = RateRequest | DurationRequest | ScenesRequest
        if not job.frame_rate and any(r.span or isinstance(r, by_time) for r in job.requests):
            raise BadVideo(NO_FRAME_RATE)
        count, rate = len(self._files), job.frame_rate or NOMINAL_RATE
        self.timeline = Timeline(np.arange(count) / rate, count / rate)
        self.probed = Probe(self.timeline)

    def every_frame(self, are_few_wanted: bool = False) -> NumberedFrames:
        for number, file in enumerate(self._files):
            beat()
            yield number, partial(self._pixels, file)

    def _pixels(self, file: Path) -> Pixels:
        """The picture at the first frame's size, as in a video whose size changes."""
        return np.asarray(upright_picture(file).resize(self.playback.size))


def read_video(job: Job) -> Answers:
    """Read what each of the job's requests asks for, and yield it with the request's place.

    All frames come from one pass over the file. Each answer is given as soon as it is whole, so
    that memory does not grow with the video.
    """
    file = (_Folder if job.path.is_dir() else _File)(job)
    requests: list[Request] = []
    origins: list[tuple[int, int | None]] = []  # each one's place in the job, and piece's number
    for place, request in enumerate(job.requests):
        if isinstance(request, RateRequest):
            pieces = request.pieces(file.timeline.duration)
            requests += pieces
            origins += [(place, number) for number in range(len(pieces))]
        else:
            requests.append(request)
            origins.append((place, None))
    for position, answer in _answers(file, requests):
        place, number = origins[position]
        yield place, answer if number is None else Piece(number, file.timeline.duration, answer)


def _answers(file: _File, requests: Sequence[Request]) -> Answers:
    path, gatherings = file.job.path, []
    # Requests for sound share a pass if they are of one kind, sampling rate and mix.
    by_pass: dict[tuple[type, int, bool], dict[int, WaveformRequest]] = defaultdict(dict)
    for place, request in enumerate(requests):
        if request.span and (cause := overrun(request.span, file.timeline.duration)):
            yield place, BadSpan(cause)
            continue
        match request:
            case FrameRequest():
                timeline = file.timeline
                gatherings.append(Gathering(place, request, timeline.seconds, timeline.duration))
            case WaveformRequest():
                rate = segments.sampling_rate(request)
                by_pass[type(request), rate, request.in_ffmpegs_mix][place] = request
            case DurationRequest():
                shown_for = np.diff(file.timeline.seconds, append=file.timeline.duration)
                yield place, Length(file.timeline.duration, float(np.median(shown_for)))
            case ScenesRequest():
                yield place, scenes.cut_times(file.every_frame(), file.timeline.seconds)
            case FixesRequest():
                yield place, last_fix(path, request.names)
            case PlaybackRequest():
                yield place, file.playback
            case PreviewRequest():
                file.write_preview(request)
                yield place, request.target
    for (kind, rate, in_ffmpegs_mix), sounds in by_pass.items():
        wave = waves.aligned_wave(path, file.timeline, rate, in_ffmpegs_mix=in_ffmpegs_mix)
        answer = sound.answer_sounds if kind is MfccRequest else segments.answer_waveforms
        yield from answer(sounds, file.timeline, wave)
    if gatherings:
        wanted = np.unique(np.concatenate([gathering.selection.frames for gathering in gatherings]))
        yield from gather(file.frames(wanted.tolist()), gatherings)
