"""`--out`: one file with a record for each video, laid out as a Hugging Face videofolder's."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Self

from vidcap.captioning.bulk import Outcome
from vidcap.captioning.journal import Entry, Journal, Status, Version, append_line, checksum
from vidcap.captioning.outputs import Output
from vidcap.captioning.record_formats import Csv, JsonLines, Record
from vidcap.captioning.spec import CaptionerSpec
from vidcap.support.errors import VidcapError, some, unknown
from vidcap.support.files import replacing
from vidcap.support.locks import locked, require_lock
from vidcap.support.progress import note

_SUFFIXES = (".jsonl", ".csv")


class RecordFile(Output):
    def __init__(self, path: Path, spec: CaptionerSpec, replace: bool) -> None:
        if path.suffix.lower() not in _SUFFIXES:
            raise VidcapError("--out: " + unknown("suffix", path.suffix, _SUFFIXES))
        super().__init__(spec, replace)
        columns = ["file_name", "caption", *["best"] * (spec.best > 1), "error"]
        self._format = Csv(columns) if path.suffix.lower() == ".csv" else JsonLines()
        self.path, self._folder = path, path.absolute().parent
        self._journal = Journal(path.with_name(f".{path.name}.vidcap"))
        self._lock, self._held = path.with_name(f".{path.name}.vidcap.lock"), ExitStack()
        self._outdated: set[int] = set()  # hashes of records' texts
        self._has_failures = False
        self._torn = ""

    def __enter__(self) -> Self:
        if self._size() and not any(self._journal):
            raise VidcapError(
                f"{self.path} is there already, and vidcap did not write it: there is no "
                f"{self._journal.path.name} beside it that says so. Name another file"
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        self._held.enter_context(locked(self._lock, f"another vidcap is writing {self.path}"))
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            if self._has_failures:  # `datasets` takes each column's type from the first rows
                self._rewrite(_is_failure, lambda record: not _is_failure(record))

    def _survey(self, files: Sequence[Path]) -> list[Path]:
        by_name: dict[str, Path] = {}
        for file in files:
            other = by_name.setdefault(self._name(file), file)
            if other is not file and other.resolve() != file.resolve():
                raise VidcapError(f"{other} and {file} would have the same file_name: rename one")
        done, gone, left_out = set(), [], []
        for record in self._records():
            if not record.fields:
                continue
            name = os.path.normpath(record.fields["file_name"])
            video = by_name.get(name)
            is_gone = not video and not os.path.lexists(self._folder / name)
            if _is_failure(record):
                if video or is_gone:
                    self._outdated.add(hash(record.text))
                continue
            status = self._journal.status(name, _caption(record), self.system, video)
            self.found[status] += bool(video)
            if status is Status.OTHER_SYSTEM:
                settings = self._journal.latest[name].settings
                self._require_replace(self.path, settings, ", name another file")
                left_out += [name] * (not video and not is_gone)
            if status in (Status.CURRENT, Status.BY_HAND):
                done.add(name)
                gone += [name] * is_gone
            else:
                self._outdated.add(hash(record.text))
        if left_out:
            raise VidcapError(
                f"{self.path} also has the other model's captions of {some(left_out)}. Give those "
                "videos too, or name another file"
            )
        if self._torn:
            note(f"{self.path}: its last record is cut short, and is made again: {self._torn!r}")
        if gone:
            note(f"{self.path} keeps the captions of videos that are gone: {some(gone)}")
        return [file for name, file in by_name.items() if name not in done]

    def _remove_outdated(self) -> None:
        if self._size():
            self._rewrite(lambda record: hash(record.text) not in self._outdated)

    def _write(self, file: Path, version: Version, outcome: Outcome) -> None:
        name = self._name(file)
        fields = {"file_name": name} | outcome.fields()
        if self.best == 1:
            fields.pop("best", None)
        record = self._format.record(fields)
        written = "" if outcome.error else checksum(_caption(record))
        origin = (self.system, self.settings, *version)
        require_lock(self._lock)
        self._journal.add(Entry(name, name, written, *origin, record.text))
        append_line(self.path, ("" if self._size() else self._format.header) + record.text)
        self._has_failures |= bool(outcome.error)

    def _name(self, file: Path) -> str:
        """Relative to the output's folder. A byte that is not UTF-8 is written as in a URL."""
        file = file.absolute()
        if not file.is_relative_to(self._folder) or ".." in file.parts:
            # Links count here, since `..` leads out of the folder that a link names.
            name = os.path.relpath(file.parent.resolve() / file.name, self._folder.resolve())
        else:
            name = str(file.relative_to(self._folder))
        text = os.fsencode(name).decode("utf-8", "surrogateescape")
        return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)

    def _records(self) -> Iterator[Record]:
        """All but a last one that a kill has torn."""
        if not self._size():
            return
        with self.path.open("rb") as file:
            try:
                for number, record in enumerate(self._format.read(file), 1):
                    is_suspect = record.problem or not record.text.endswith("\n")
                    if is_suspect and self._is_torn(record):
                        self._torn = record.text
                        return
                    if record.problem:
                        raise VidcapError(
                            f"{self.path}, record {number} ({record.text.strip()!r:.60}): "
                            f"{record.problem}. Correct that, or name another file"
                        )
                    yield record
            except UnicodeError:
                raise VidcapError(f"{self.path} is no longer UTF-8: save it as that") from None

    def _is_torn(self, record: Record) -> bool:
        written = chain([self._format.header], (entry.text for entry in self._journal))
        return self._format.is_cut_short(record) or any(
            text.startswith(record.text) and text not in (record.text, record.text + "\n")
            for text in written
        )

    def _rewrite(self, *selections: Callable[[Record], bool]) -> None:
        """With the records of each selection in turn. A file that would not change is left."""

        def lines() -> Iterator[bytes]:
            next(self._records(), None)  # which reads the header
            kept = (r.text for is_kept in selections for r in self._records() if is_kept(r))
            for text in chain(filter(None, [self._format.header]), kept):
                yield text.removesuffix("\n").encode() + b"\n"

        with self.path.open("rb") as file:
            if all(file.read(len(line)) == line for line in lines()) and not file.read(1):
                return
        with replacing(self.path.resolve()) as temporary, temporary.open("wb") as copy:
            copy.writelines(lines())
            shutil.copymode(self.path, temporary)
            require_lock(self._lock)

    def _size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0


def _is_failure(record: Record) -> bool:
    """One that vidcap wrote, and that nobody has added to."""
    return _caption(record).keys() == {"error"}


def _caption(record: Record) -> dict[str, object]:
    """All that it says of its video."""
    unsaid = ("file_name", "")  # pandas writes its row numbers under an empty header
    return {key: value for key, value in record.fields.items() if value and key not in unsaid}
