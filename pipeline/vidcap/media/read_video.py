"""Reading all that a job asks of one video: frames, sound, duration, scenes and previews."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from vidcap.media import decoders, previews, scenes, seeking, segments, skipping, sound, waves
from vidcap.media.finding import NO_FRAME_RATE
from vidcap.media.fixes import last_fix
from vidcap.media.frame_folders import FrameFolder
from vidcap.media.gathering import Answers, Gathering, NumberedFrames, gather
from vidcap.media.jobs import (
    BadSpan,
    BadVideo,
    DurationRequest,
    FixesRequest,
    FlowRequest,
    FrameRequest,
    Job,
    Length,
    Miscounted,
    Piece,
    Playback,
    PlaybackRequest,
    PreviewRequest,
    RateRequest,
    Request,
    ScenesRequest,
    SoundRequest,
    WaveformRequest,
)
from vidcap.media.probe import Heartbeat, Probe, Timeline, probe
from vidcap.media.remuxing import remux
from vidcap.media.sampling import overrun, shown_in


class _File:
    """A job's video. Each thing about it is found out once, and only if it is needed."""

    def __init__(self, job: Job, beat: Heartbeat) -> None:
        self.job, self.beat = job, beat
        self.has_only_spans = all(request.span for request in job.requests)

    @cached_property
    def probed(self) -> Probe:
        return probe(self.job.path, self.beat)

    @cached_property
    def timeline(self) -> Timeline:
        """The packets' promise is taken only where reading the frames will check it.

        A whole file's frames are counted, and a span's are held against the seek index.
        """
        promised = self.probed.timeline
        is_checked = self.probed.seek_index is not None or not self.has_only_spans
        if promised and is_checked and not self.job.careful:
            return promised
        return decoders.decoded_timeline(self.job.path, self.probed.runs, self.beat)

    @cached_property
    def playback(self) -> Playback:
        return decoders.playback(self.job.path)

    def every_frame(self, are_few_wanted: bool = False) -> NumberedFrames:
        """decord turns every frame into RGB, so PyAV is quicker where few are wanted."""
        path, job = self.job.path, self.job
        # decord decodes ahead without limit while its frames wait, so it gets no slow reader.
        is_slow = any(isinstance(each, RateRequest | ScenesRequest) for each in job.requests)
        use_decord = (
            job.decoder == "decord"
            and not (job.careful or self.has_only_spans or are_few_wanted or is_slow)
            and self.probed.suits_decord
            and decoders.is_plain(path)
        )
        frames, count = (decoders.decord_frames if use_decord else decoders.pyav_frames)(path), 0
        for count, convert in enumerate(frames, 1):
            self.beat()
            yield count - 1, convert
        if count != len(self.timeline.seconds):
            raise BadVideo("it changed while it was read") if job.careful else Miscounted()

    def frames(self, wanted: list[int]) -> NumberedFrames:
        """At least those that are wanted, which are given in rising order."""
        index = None if self.job.careful else self.probed.seek_index
        if not self.has_only_spans:
            are_few = 2 * len(wanted) < len(self.timeline.seconds)
            if are_few and index and self.probed.can_skip:
                return skipping.needed_frames(self.job.path, index, wanted, self.beat)
            return self.every_frame(are_few)
        if index:
            return seeking.chosen_frames(self.job.path, index, wanted, self.beat)
        return islice(self.every_frame(), wanted[-1] + 1)

    def write_preview(self, request: PreviewRequest) -> None:
        """From the very frames and sound that the clip's features are taken from."""
        timeline, index = self.timeline, None if self.job.careful else self.probed.seek_index
        start, end = request.span or (0.0, timeline.duration)
        clip = replace(
            timeline, origin=timeline.origin + start, duration=min(end, timeline.duration) - start
        )
        # Sound may be stored ahead of its pictures, and its decoder needs a run-up.
        earlier = max(int(np.searchsorted(timeline.seconds, start - 1)) - 1, 0)
        number = index.keyframe_before(earlier) if index else 0
        keyframe = int(index.stamps[number]) if index and number else None
        path = self.job.path
        wave = waves.aligned_wave(path, clip, self.beat, previews.SOUND_RATE, keyframe)
        may_copy = (
            not (request.span or self.job.careful) and self.probed.timeline and path.is_file()
        )
        if may_copy and remux(path, request.target, clip, wave, self.beat):
            return
        shown = shown_in(timeline.seconds, request.span)
        frames = (convert() for number, convert in self.frames(list(shown)) if number in shown)
        edges = np.append(timeline.seconds[shown] - start, clip.duration).clip(min=0)
        previews.encode_preview(request, self.playback, frames, edges, wave, self.beat)


class _Folder(_File):
    """Numbered pictures in the place of a file."""

    def __init__(self, job: Job, beat: Heartbeat) -> None:
        super().__init__(job, beat)
        self._pictures = FrameFolder(job.path, job.frame_rate)
        by_time = RateRequest | DurationRequest | ScenesRequest
        if not job.frame_rate and any(r.span or isinstance(r, by_time) for r in job.requests):
            raise BadVideo(NO_FRAME_RATE)
        self.timeline, self.playback = self._pictures.timeline, self._pictures.playback
        self.probed = Probe(self.timeline, suits_decord=False)

    def every_frame(self, are_few_wanted: bool = False) -> NumberedFrames:
        for numbered in self._pictures.frames():
            self.beat()
            yield numbered


def read_video(job: Job, beat: Heartbeat) -> Answers:
    """Read what each of the job's requests asks for, and yield it with the request's place.

    All frames come from one pass over the file. Each answer is given as soon as it is whole, so
    that memory does not grow with the video.
    """
    file = (_Folder if job.path.is_dir() else _File)(job, beat)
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
    path, beat = file.job.path, file.beat
    gatherings, sounds, waveforms = [], {}, {}
    for place, request in enumerate(requests):
        if request.span and (cause := overrun(request.span, file.timeline.duration)):
            yield place, BadSpan(cause)
            continue
        match request:
            case FrameRequest() | FlowRequest():
                timeline = file.timeline
                gatherings.append(Gathering(place, request, timeline.seconds, timeline.duration))
            case SoundRequest():
                sounds[place] = request
            case WaveformRequest():
                waveforms[place] = request
            case DurationRequest():
                shown_for = np.diff(file.timeline.seconds, append=file.timeline.duration)
                yield place, Length(file.timeline.duration, float(np.median(shown_for)))
            case ScenesRequest():
                yield place, scenes.cut_times(file.every_frame(), file.timeline.seconds)
            case FixesRequest():
                yield place, last_fix(path, request.names, beat)
            case PlaybackRequest():
                yield place, file.playback
            case PreviewRequest():
                file.write_preview(request)
                yield place, request.target
    if sounds:
        yield from sound.answer_sounds(path, sounds, file.timeline, beat)
    if waveforms:
        yield from segments.answer_waveforms(path, waveforms, file.timeline, beat)
    if gatherings:
        wanted = np.unique(np.concatenate([each.selection.frames for each in gatherings]))
        yield from gather(file.frames(wanted.tolist()), gatherings)
