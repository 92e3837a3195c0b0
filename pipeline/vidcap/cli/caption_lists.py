"""What `vidcap caption` does with a list of videos: it prints or keeps each caption when ready."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path

from vidcap.captioning.bulk import BLANK, InOrder, Outcome, caption_files
from vidcap.captioning.journal import Status
from vidcap.captioning.outputs import Output
from vidcap.captioning.spec import CaptionerSpec
from vidcap.support.errors import VidcapError, some
from vidcap.support.progress import note

AsText = Callable[[Path, Outcome], str]

_STATUS_WORDS = {
    Status.CURRENT: "done before",
    Status.BY_HAND: "left as you wrote them",
    Status.VIDEO_CHANGED: "outdated by a change to the video",
    Status.OTHER_SYSTEM: "outdated by another model or settings",
}


class Printer:
    """A printer of captions in the files' order, each as soon as those before it are printed."""

    def __init__(
        self, files: Sequence[Path], best: int, as_json: bool, as_subtitles: AsText | None = None
    ) -> None:
        self._files, self._best, self._as_json = files, best, as_json
        self._as_subtitles = as_subtitles
        self._in_order = InOrder()
        # On a terminal, the progress bar puts its own stream in place, to keep lines above it.
        self._stream = None if sys.stdout.isatty() else sys.stdout
        if as_json and not files:
            print("[]")

    def add(self, outcome: Outcome) -> None:
        for ready in self._in_order.add(outcome):
            file = self._files[ready.number]
            if self._as_json:
                text = self._json(file, ready)
            elif self._as_subtitles:
                text = "" if ready.gave_nothing else self._as_subtitles(file, ready)
            else:
                text = "".join(self._line(file, **ranked) for ranked in ready.best)
            print(text, end="", file=self._stream, flush=True)

    def _json(self, file: Path, outcome: Outcome) -> str:
        """Its part of the list."""
        records = json_text([{"video": str(file), **clip.fields()} for clip in outcome.clips])
        start = "[\n" if outcome.number == 0 else ""
        end = "\n]\n" if outcome.number == len(self._files) - 1 else ",\n"
        return start + records.removeprefix("[\n").removesuffix("\n]") + end

    def _line(self, file: Path, caption: str, score: float) -> str:
        name = f"{_on_one_line(file)}\t" if len(self._files) > 1 else ""
        shown_score = f"{score:.3f}\t" if self._best > 1 else ""
        return name + shown_score + " ".join(caption.split()) + "\n"


def caption_list(
    spec: CaptionerSpec,
    files: Sequence[Path],
    output: Output | None,
    as_json: bool,
    as_subtitles: AsText | None = None,
) -> None:
    """Caption the videos. With an `output`, only those that it lacks, and print only JSON."""
    lacking = output.lacking(files) if output else files
    printer = Printer(lacking, spec.best, as_json, as_subtitles) if as_json or not output else None
    failed, blank_count = [], 0
    merges = spec.cutting and not spec.cutting.events  # two events stay two, whatever their words

    def report(outcome: Outcome) -> None:
        nonlocal blank_count
        file = lacking[outcome.number]
        if output:
            output.add(file, outcome)
        if printer:
            printer.add(outcome.merged() if merges else outcome)
        blank_count += sum(clip.error == BLANK for clip in outcome.stretches)
        if outcome.failures:
            failed.append(_on_one_line(file))
        for clip in outcome.failures:
            times = f", {clip.span[0]:g} to {clip.span[1]:g} s" if clip.span else ""
            note(f"{failed[-1]}{times}: {clip.error}")

    # Ray prints its remarks, such as of a lost node, where they would break the JSON.
    with redirect_stdout(sys.stdout if sys.stdout.isatty() else sys.stderr):
        taken = output.with_versions_taken(lacking) if output else lacking
        may_use_ray = bool(output) or not spec.cutting or len(files) > 1
        caption_files(spec, taken, len(lacking), report, may_use_ray)
    if blank_count:
        note(f"blank stretches, which get no caption: {blank_count}")
    if output:
        counts = Counter(output.statuses.values())
        counted = (
            f"{counts[status]} {words}" for status, words in _STATUS_WORDS.items() if counts[status]
        )
        note(", ".join([f"{len(lacking) - len(failed)} captioned", *counted]))
    if failed:
        how = "cannot be used, in whole or in part" if spec.cutting else "cannot be used"
        raise VidcapError(f"{len(failed)} of {len(files)} videos {how}: {some(failed)}")


def json_text(value: object) -> str:
    """The value as JSON. Bytes of a name that are no text become escapes that Python reads."""
    text = json.dumps(value, ensure_ascii=False, indent=1)
    return text.encode("utf-8", "backslashreplace").decode()


def _on_one_line(file: Path) -> str:
    """The path with backslash escapes for tabs, line ends and bytes that are not UTF-8."""
    text = os.fsencode(file).decode("utf-8", "backslashreplace")
    return re.sub("[\0-\x1f\x7f-\x9f\u2028\u2029]", lambda match: ascii(match[0])[1:-1], text)
