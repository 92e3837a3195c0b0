"""Where a bulk run keeps its captions, so that the next run goes on from them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from vidcap.captioning.bulk import Outcome
from vidcap.captioning.journal import Journal, JournalEntry, Status, video_stamp
from vidcap.captioning.spec import CaptionerSpec
from vidcap.support.errors import VidcapError
from vidcap.systems.clip import video_checksum


class Output(ExitStack):
    def __init__(self, spec: CaptionerSpec, replace: bool) -> None:
        """With `replace`, captions that another system wrote give way."""
        super().__init__()
        self._system, self._settings, self._replace = spec.key(), str(spec), replace
        self.statuses: dict[Path, Status] = {}  # of the videos that had captions already
        self._versions: dict[Path, tuple[str, str]] = {}  # each video's stamp and checksum
        self._unwritten: list[tuple[Path, Outcome]] = []
        self._awaits_first_caption = False

    def lacking(self, files: Sequence[Path]) -> list[Path]:
        """The videos to caption. What is outdated goes first, so that a kill mixes nothing."""
        lacking = self._survey(files)
        self._awaits_first_caption = bool(lacking) and Status.OTHER_SYSTEM in self.statuses.values()
        if not self._awaits_first_caption:
            self._remove_outdated()
        for file in lacking:
            if self.statuses.get(file) is Status.CURRENT:  # only some of its stretches are
                del self.statuses[file]
        return lacking

    def with_versions_taken(self, files: Sequence[Path]) -> Iterator[Path]:
        """Each video's version is taken before it is read, in case it changes meanwhile."""
        for file in files:
            self._versions[file] = video_stamp(file), video_checksum(file)
            yield file

    def add(self, file: Path, outcome: Outcome) -> None:
        """Write a video's captions. Another system's stay until this one has given one."""
        self._unwritten.append((file, outcome))
        if self._awaits_first_caption and not outcome.gave_nothing:
            self._remove_outdated()
            self._awaits_first_caption = False
        while self._unwritten and not self._awaits_first_caption:
            self._write(*self._unwritten.pop())

    def _survey(self, files: Sequence[Path]) -> list[Path]:
        """Note what is outdated, and return the videos to caption. It changes no caption."""
        raise NotImplementedError

    def _remove_outdated(self) -> None:
        raise NotImplementedError

    def _write(self, file: Path, outcome: Outcome) -> None:
        raise NotImplementedError

    def _status(
        self, journal: Journal, name: str, caption: object, video: Path | None, place: Path
    ) -> Status:
        """The status of a caption in `place`. Another system's is an error, without `replace`."""
        status = journal.status(name, caption, self._system, video)
        if status is Status.OTHER_SYSTEM and not self._replace:
            settings = journal.latest[name].settings
            how = f"another model or settings ({settings})"
            if settings == self._settings:
                how = "the same settings, but other model files"
            raise VidcapError(
                f"{place} was written with {how}. Go on with those, name another file with --out, "
                "or caption the videos again with --replace"
            )
        if video:
            self.statuses[video] = max(status, self.statuses.get(video, status))
        return status

    def _entry(
        self, name: str, file: Path, outcome: Outcome, checksums: Iterable[str], text: str
    ) -> JournalEntry:
        origin = (self._system, self._settings, *self._versions.pop(file))
        spans = [clip.span for clip in outcome.stretches if clip.span]
        has_failures = bool(outcome.failures)
        return JournalEntry(
            name, file.name, " ".join(checksums), *origin, text, spans, has_failures
        )
