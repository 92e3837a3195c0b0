"""`--out`: one file with a record for each video or stretch, as in a Hugging Face videofolder."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Self
from urllib.parse import quote

from vidcap.captioning.bulk import BLANK, Outcome
from vidcap.captioning.journal import Journal, Status, append_line, checksum
from vidcap.captioning.outputs import Output
from vidcap.captioning.record_formats import Csv, JsonLines, OutputRecord
from vidcap.captioning.spec import CaptionerSpec
from vidcap.media.jobs import Span
from vidcap.support.errors import VidcapError, some, unknown
from vidcap.support.files import replacing
from vidcap.support.locks import locked, require_lock
from vidcap.support.progress import note

_SUFFIXES = (".jsonl", ".csv")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")  # in a name, as Python gives those that are no text


class RecordFile(Output):
    def __init__(self, path: Path, spec: CaptionerSpec, replace: bool) -> None:
        if path.suffix.lower() not in _SUFFIXES:
            raise VidcapError("--out: " + unknown("suffix", path.suffix, _SUFFIXES))
        super().__init__(spec, replace)
        times, best = ["start", "end"] if spec.cutting else [], ["best"] if spec.best > 1 else []
        speech = ["speech"] if spec.has_speech else []
        self._columns = ["file_name", *times, "caption", *best, *speech, "error"]
        self._format = Csv(self._columns) if path.suffix.lower() == ".csv" else JsonLines()
        self.path, self._folder = path, path.absolute().parent
        self._journal = Journal(path.with_name(f".{path.name}.vidcap"))
        self._lock = path.with_name(f".{path.name}.vidcap.lock")
        self._outdated: set[int] = set()  # hashes of records' bytes
        # Each video's records that stay, by their spans: the checksum, or nothing if a person's.
        self._kept = defaultdict[str, dict[Span | None, str]](dict)
        self._has_errors = False
        self._torn = b""

    def __enter__(self) -> Self:
        if self._size() and not any(self._journal):
            raise VidcapError(
                f"{self.path} is there already, and vidcap did not write it: there is no "
                f"{self._journal.path.name} beside it that says so. Name another file"
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        self.enter_context(locked(self._lock, f"another vidcap is writing {self.path}"))
        self.callback(self._move_errors_up)
        return self

    def _move_errors_up(self) -> None:
        """Put videos with errors first: `datasets` takes each column's type from the top."""
        if self._has_errors:
            names = {r.fields["file_name"] for r in self._records() if r.fields.get("error")}
            self._rewrite(
                lambda record: record.fields.get("file_name") in names,
                lambda record: record.fields.get("file_name") not in names,
            )

    def _survey(self, files: Sequence[Path]) -> list[Path]:
        by_name: dict[str, Path] = {}
        for file in files:
            other = by_name.setdefault(self._name(file), file)
            if other is not file and other.resolve() != file.resolve():
                raise VidcapError(f"{other} and {file} would have the same file_name: rename one")
        gone, left_out = dict[str, None](), dict[str, None]()
        for record in filter(lambda record: record.fields, self._records()):
            name = os.path.normpath(record.fields["file_name"])
            video = by_name.get(name)
            is_gone = not video and not os.path.lexists(self._folder / name)
            if _is_failure(record):
                if video or is_gone:
                    self._outdated.add(hash(record.content))
                continue
            caption = _caption(record)
            status = self._status(self._journal, name, caption, video, self.path)
            if status in (Status.CURRENT, Status.BY_HAND):
                self._kept[name][record.span] = (
                    checksum(caption) if status is Status.CURRENT else ""
                )
                if is_gone:
                    gone[name] = None
            else:
                self._outdated.add(hash(record.content))
                if not video and not is_gone:
                    left_out[name] = None
        if left_out:
            raise VidcapError(
                f"{self.path} also has the other model's captions of {some(left_out)}. Give those "
                "videos too, or name another file"
            )
        if self._torn:
            torn = _shown(self._torn)
            note(f"{self.path}: its last record is cut short, and is made again: {torn}")
        if gone:
            note(f"{self.path} keeps the captions of videos that are gone: {some(gone)}")
        return [file for name, file in by_name.items() if not self._is_done(name)]

    def _is_done(self, name: str) -> bool:
        kept = self._kept.get(name, {})
        return bool(kept) and all(_is_covered(span, kept) for span in self._known_spans(name))

    def _known_spans(self, name: str) -> Sequence[Span]:
        entry = self._journal.latest.get(name)
        return entry.spans if entry else ()

    def _remove_outdated(self) -> None:
        if self._size():
            self._rewrite(lambda record: hash(record.content) not in self._outdated)

    def _write(self, file: Path, outcome: Outcome) -> None:
        """Add the video's records, or those of the stretches that the file lacks."""
        name, records = self._name(file), []
        kept = self._kept.pop(name, {})
        for clip in outcome.clips:
            if not (clip.span and _is_covered(clip.span, kept)):
                fields = {"file_name": name} | clip.fields()
                records.append(
                    self._format.record({c: fields[c] for c in self._columns if c in fields})
                )
                self._has_errors |= bool(clip.error)
        content = b"".join(record.content for record in records)
        written = [checksum(_caption(record)) for record in records if not _is_failure(record)]
        checksums = [*filter(None, kept.values()), *written]
        entry = self._entry(name, file, outcome, checksums, content.decode())
        if kept and outcome.error:  # it could not be cut this time, and still lacks stretches
            entry = entry._replace(spans=self._known_spans(name))
        require_lock(self._lock)
        self._journal.add(entry)
        append_line(self.path, content if self._size() else self._format.header + content)

    def _name(self, file: Path) -> str:
        """The path from the output's folder. A byte that is no text is written as in a URL."""
        file = file.absolute()
        if not file.is_relative_to(self._folder) or ".." in file.parts:
            # Links count here, since `..` leads out of the folder that a link names.
            name = os.path.relpath(file.parent.resolve() / file.name, self._folder.resolve())
        else:
            name = str(file.relative_to(self._folder))
        return _STRAY_BYTES.sub(lambda stray: quote(os.fsencode(stray[0])), name)

    def _records(self) -> Iterator[OutputRecord]:
        """The file's records, but for a last one that a kill has torn."""
        if not self._size():
            return
        with self.path.open("rb") as file:
            lines = chain.from_iterable(line.splitlines(keepends=True) for line in file)
            for number, record in enumerate(self._format.read(lines), 1):
                is_whole = record.content.endswith(b"\n") and not record.problem
                if not is_whole and self._is_torn(record):
                    self._torn = record.content
                    return
                if record.problem:
                    raise VidcapError(
                        f"{self.path}, record {number} ({_shown(record.content):.60}): "
                        f"{record.problem}. Correct that, or name another file"
                    )
                yield record

    def _is_torn(self, record: OutputRecord) -> bool:
        """Whether it is the start, and no more, of a record that vidcap wrote."""
        start, more = re.escape(record.content), b"." if record.problem else b"[^\n]"
        goes_on = re.compile(b"^" + start + more, re.M | re.S).search
        written = chain([self._format.header], (entry.text.encode() for entry in self._journal))
        return self._format.is_cut_short(record.content) or any(map(goes_on, written))

    def _rewrite(self, *selections: Callable[[OutputRecord], bool]) -> None:
        """Keep the records of each selection in turn. A file that would not change is left."""

        def lines() -> Iterator[bytes]:
            next(self._records(), None)  # which reads the header
            kept = (r.content for is_kept in selections for r in self._records() if is_kept(r))
            for content in chain(filter(None, [self._format.header]), kept):
                yield content.removesuffix(b"\n") + b"\n"

        with self.path.open("rb") as file:
            if all(file.read(len(line)) == line for line in lines()) and not file.read(1):
                return
        with replacing(self.path.resolve()) as temporary, temporary.open("wb") as copy:
            copy.writelines(lines())
            shutil.copymode(self.path, temporary)
            require_lock(self._lock)

    def _size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0


def _shown(content: bytes) -> str:
    return repr(content.decode(errors="replace").strip())


def _is_failure(record: OutputRecord) -> bool:
    """Whether it is an error that vidcap wrote, and that nobody has added to."""
    return record.said.keys() == {"error"} and record.said["error"] != BLANK


def _caption(record: OutputRecord) -> object:
    """What the journal has the checksum of."""
    return [record.span, record.said] if record.span else record.said


def _is_covered(span: Span, kept: Collection[Span | None]) -> bool:
    """Whether a kept record covers the span, though a person may have moved or joined it."""
    start, end = span
    return (round(start, 3), round(end, 3)) in kept or any(
        other is None or other[0] <= (start + end) / 2 < other[1] for other in kept
    )
