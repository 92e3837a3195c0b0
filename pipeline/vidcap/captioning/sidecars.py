"""`--sidecars`: NAME.txt, or a subtitle file, beside each video."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from vidcap.captioning.bulk import Outcome
from vidcap.captioning.journal import Journal, Status, checksum
from vidcap.captioning.outputs import Output
from vidcap.captioning.spec import CaptionerSpec
from vidcap.media.finding import SUFFIXES, without_suffix
from vidcap.support.errors import VidcapError
from vidcap.support.files import write_text

JOURNAL = ".sidecars.vidcap"  # one in each folder, so a folder can be moved or captioned alone


def _as_lines(video: Path, outcome: Outcome) -> str:
    return "".join(" ".join(ranked["caption"].split()) + "\n" for ranked in outcome.best)


class Sidecars(Output):
    def __init__(
        self,
        spec: CaptionerSpec,
        replace: bool,
        suffix: str = ".txt",
        as_text: Callable[[Path, Outcome], str] = _as_lines,
    ) -> None:
        super().__init__(spec, replace)
        self._suffix, self._as_text = suffix, as_text
        self._names: dict[Path, str] = {}  # of the sidecars to write, by their videos
        # The hashes of the texts that go: at once, or when failed stretches have been tried again.
        self._outdated: dict[Path, int] = {}
        self._partial: dict[Path, int] = {}

    def _survey(self, files: Sequence[Path]) -> list[Path]:
        by_folder = defaultdict[str, list[Path]](list)
        for file in files:
            by_folder[os.path.realpath(file.parent)].append(file)
        for videos in by_folder.values():
            journal = Journal(videos[0].with_name(JOURNAL))
            for file, sidecar in self._sidecars(videos, journal):
                if os.path.lexists(sidecar):
                    text = _text(sidecar)
                    status = self._status(journal, sidecar.name, text, file, sidecar)
                    if status is Status.CURRENT and journal.latest[sidecar.name].has_failures:
                        self._partial[sidecar] = hash(text)
                    elif status in (Status.CURRENT, Status.BY_HAND):
                        continue
                    else:
                        self._outdated[sidecar] = hash(text)
                if not os.access(file.parent, os.W_OK):
                    raise VidcapError(f"cannot write in {file.parent}: allow that, or use --out")
                self._names[file] = sidecar.name
        return [file for file in files if file in self._names]

    def _remove_outdated(self) -> None:
        for sidecar, text_hash in self._outdated.items():
            _remove_unless_corrected(sidecar, text_hash)

    def _sidecars(self, videos: Sequence[Path], journal: Journal) -> Iterator[tuple[Path, Path]]:
        """Each video with the sidecar that it has or gets: a.mp4.txt, if there is an a.avi."""
        folder, by_name = videos[0].parent, {video.name: video for video in videos}
        names = {path.name for path in folder.iterdir() if path.suffix.lower() in SUFFIXES}
        claims = Counter(
            claim.casefold()  # some file systems ignore case
            for name in names | by_name.keys()
            for claim in {name, without_suffix(name)}
        )
        earlier = {
            entry.video: entry.name
            for entry in journal.latest.values()
            if entry.checksum
            and entry.name.endswith(self._suffix)
            and os.path.lexists(folder / entry.name)
        }
        for name, video in by_name.items():
            stem = without_suffix(name)
            usual = (name if claims[stem.casefold()] > 1 else stem) + self._suffix
            yield video, video.with_name(earlier.get(name, usual))

    def _write(self, file: Path, outcome: Outcome) -> None:
        """Write the sidecar, unless the video failed: an error there would pass for a caption."""
        sidecar, journal = file.with_name(self._names[file]), Journal(file.with_name(JOURNAL))
        text = "" if outcome.gave_nothing else self._as_text(file, outcome)
        if sidecar in self._partial and not outcome.gave_nothing:
            _remove_unless_corrected(sidecar, self._partial[sidecar])
        if os.path.lexists(sidecar):  # someone may have written it meanwhile
            return
        if outcome.gave_nothing:
            journal.add(
                self._entry(sidecar.name, file, outcome, [], str(outcome.failures[0].error))
            )
        else:
            journal.add(self._entry(sidecar.name, file, outcome, [checksum(text.strip())], text))
            write_text(sidecar, text)


def _remove_unless_corrected(sidecar: Path, text_hash: int) -> None:
    if hash(_text(sidecar)) == text_hash:
        sidecar.unlink()


def _text(sidecar: Path) -> str | None:
    """Its text, with plain line ends, since git or an editor may have changed those."""
    is_readable = sidecar.is_file() and os.access(sidecar, os.R_OK)
    return sidecar.read_text("utf-8-sig", "replace").strip() if is_readable else None
