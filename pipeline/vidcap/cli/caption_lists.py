"""What `vidcap caption` does with a list of videos: it prints or keeps each caption when ready."""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from vidcap.captioning.bulk import InOrder, Outcome, caption_files
from vidcap.captioning.journal import Status
from vidcap.captioning.outputs import Output
from vidcap.captioning.spec import CaptionerSpec
from vidcap.support.errors import VidcapError, some
from vidcap.support.progress import note

_FOUND = {
    Status.CURRENT: "done before",
    Status.BY_HAND: "left as you wrote them",
    Status.VIDEO_CHANGED: "outdated by a change to the video",
    Status.OTHER_SYSTEM: "outdated by another model or settings",
}


class Printer:
    """It prints in the order of the files, each as soon as those before it are printed."""

    def __init__(self, files: Sequence[Path], best: int, as_json: bool) -> None:
        self._files, self._best, self._as_json = files, best, as_json
        self._in_order = InOrder()
        # On a terminal, the progress bar puts its own stream in place, to keep lines above it.
        self._stream = None if sys.stdout.isatty() else sys.stdout
        if as_json and not files:
            print("[]")

    def add(self, outcome: Outcome) -> None:
        for ready in self._in_order.add(outcome):
            (self._print_json if self._as_json else self._print_lines)(ready)

    def _print_json(self, outcome: Outcome) -> None:
        fields = {"video": str(self._files[outcome.number]), **outcome.fields()}
        start = "[\n" if outcome.number == 0 else ""
        end = "\n]" if outcome.number == len(self._files) - 1 else ","
        print(
            start + " " + json_text(fields).replace("\n", "\n ") + end,
            file=self._stream,
            flush=True,
        )

    def _print_lines(self, outcome: Outcome) -> None:
        for ranked in outcome.best:
            print(
                *[_on_one_line(self._files[outcome.number])] * (len(self._files) > 1),
                *[f"{ranked['score']:.3f}"] * (self._best > 1),
                " ".join(ranked["caption"].split()),
                sep="\t",
                file=self._stream,
                flush=True,
            )


def caption_list(
    spec: CaptionerSpec, files: Sequence[Path], output: Output | None, as_json: bool
) -> None:
    """With an `output`, only the videos that it lacks are captioned, and only JSON is printed."""
    lacking = output.lacking(files) if output else files
    printer = Printer(lacking, spec.best, as_json) if as_json or not output else None
    failed = []

    def report(outcome: Outcome) -> None:
        file = lacking[outcome.number]
        if output:
            output.add(file, outcome)
        if printer:
            printer.add(outcome)
        if outcome.error:
            failed.append(_on_one_line(file))
            note(f"{failed[-1]}: {outcome.error}")

    # Ray prints its remarks, such as of a lost node, where they would break the JSON.
    with redirect_stdout(sys.stdout if sys.stdout.isatty() else sys.stderr):
        caption_files(spec, output.taking(lacking) if output else lacking, len(lacking), report)
    if output:
        found = (f"{n} {words}" for status, words in _FOUND.items() if (n := output.found[status]))
        note(", ".join([f"{len(lacking) - len(failed)} captioned", *found]))
    if failed:
        raise VidcapError(f"{len(failed)} of {len(files)} videos cannot be used: {some(failed)}")


def json_text(value: object) -> str:
    """A name's bytes that are not UTF-8 become escapes, which Python reads back as that name."""
    text = json.dumps(value, ensure_ascii=False, indent=1)
    return text.encode("utf-8", "backslashreplace").decode()


def _on_one_line(file: Path) -> str:
    """With backslash escapes for tabs, line ends and bytes that are not UTF-8."""
    text = os.fsencode(file).decode("utf-8", "backslashreplace")
    return re.sub("[\0-\x1f\x7f-\x9f\u2028\u2029]", lambda match: ascii(match[0])[1:-1], text)
