"""Where a bulk run keeps its captions, so that the next run goes on from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from vidcap.captioning.bulk import Outcome
from vidcap.captioning.journal import Status, Version
from vidcap.captioning.spec import CaptionerSpec
from vidcap.support.errors import VidcapError


class Output:
    def __init__(self, spec: CaptionerSpec, replace: bool) -> None:
        """With `replace`, captions that another system wrote give way."""
        self.system, self.settings, self.best = spec.key(), str(spec), spec.best
        self.replace = replace
        self.found = Counter[Status]()  # of the videos' captions that were there already
        self._versions: dict[Path, Version] = {}
        self._unwritten: list[tuple[Path, Version, Outcome]] = []
        self._is_unproven = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def lacking(self, files: Sequence[Path]) -> list[Path]:
        """The videos to caption. What is outdated goes first, so that a kill mixes nothing."""
        lacking = self._survey(files)
        if lacking and self.found[Status.OTHER_SYSTEM]:
            self._is_unproven = True
        else:
            self._remove_outdated()
        return lacking

    def taking(self, files: Sequence[Path]) -> Iterator[Path]:
        """Each video's version is taken before it is read, in case it changes meanwhile."""
        for file in files:
            self._versions[file] = Version.of(file)
            yield file

    def add(self, file: Path, outcome: Outcome) -> None:
        """Another system's captions stay until this one has given one, in case it cannot."""
        self._unwritten.append((file, self._versions.pop(file), outcome))
        if self._is_unproven and not outcome.error:
            self._remove_outdated()
            self._is_unproven = False
        while self._unwritten and not self._is_unproven:
            self._write(*self._unwritten.pop())

    def _survey(self, files: Sequence[Path]) -> list[Path]:
        """Note what is outdated, and return the videos to caption. It changes no caption."""
        raise NotImplementedError

    def _remove_outdated(self) -> None:
        raise NotImplementedError

    def _write(self, file: Path, version: Version, outcome: Outcome) -> None:
        raise NotImplementedError

    def _require_replace(self, place: Path, settings: str, advice: str = "") -> None:
        if not self.replace:
            how = "the same settings, but other model files" if settings == self.settings else None
            raise VidcapError(
                f"{place} was written with {how or f'another model or settings ({settings})'}. "
                f"Go on with those{advice}, or caption the videos again with --replace"
            )
