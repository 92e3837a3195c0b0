"""`--sidecars`: NAME.txt beside each video."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from vidcap.captioning.bulk import Outcome
from vidcap.captioning.journal import Entry, Journal, Status, Version, checksum
from vidcap.captioning.outputs import Output
from vidcap.captioning.spec import CaptionerSpec
from vidcap.media.finding import SUFFIXES, without_suffix
from vidcap.support.errors import VidcapError
from vidcap.support.files import write_text

JOURNAL = ".sidecars.vidcap"  # one in each folder, so a folder can be moved or captioned alone


class Sidecars(Output):
    def __init__(self, spec: CaptionerSpec, replace: bool) -> None:
        super().__init__(spec, replace)
        self._full_names: dict[Path, str] = {}  # of the sidecars that are not named NAME.txt
        self._outdated: dict[Path, int] = {}  # the hash of each one's text, by its video

    def _survey(self, files: Sequence[Path]) -> list[Path]:
        by_folder = defaultdict[str, list[Path]](list)
        for file in files:
            by_folder[os.path.realpath(file.parent)].append(file)
        lacking = set()
        for videos in by_folder.values():
            journal = Journal(videos[0].with_name(JOURNAL))
            for file, sidecar in self._sidecars(videos, journal):
                if os.path.lexists(sidecar):
                    text = _text(sidecar)
                    status = journal.status(sidecar.name, text, self.system, file)
                    self.found[status] += 1
                    if status in (Status.CURRENT, Status.BY_HAND):
                        continue
                    if status is Status.OTHER_SYSTEM:
                        self._require_replace(sidecar, journal.latest[sidecar.name].settings)
                    self._outdated[file] = hash(text)
                if not os.access(file.parent, os.W_OK):
                    raise VidcapError(f"cannot write in {file.parent}: allow that, or use --out")
                lacking.add(file)
        return [file for file in files if file in lacking]

    def _remove_outdated(self) -> None:
        for file, text_hash in self._outdated.items():
            if hash(_text(self._sidecar(file))) == text_hash:  # else it was corrected meanwhile
                self._sidecar(file).unlink()

    def _sidecars(self, videos: Sequence[Path], journal: Journal) -> Iterator[tuple[Path, Path]]:
        """a.mp4 beside a.avi gets a.mp4.txt. A video keeps the sidecar that it already has."""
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
            if entry.checksum and os.path.lexists(folder / entry.name)
        }
        for name, video in by_name.items():
            stem = without_suffix(name)
            sidecar = earlier.get(name) or f"{name if claims[stem.casefold()] > 1 else stem}.txt"
            if sidecar != f"{stem}.txt":
                self._full_names[video] = sidecar
            yield video, self._sidecar(video)

    def _sidecar(self, video: Path) -> Path:
        return video.with_name(self._full_names.get(video) or f"{without_suffix(video.name)}.txt")

    def _write(self, file: Path, version: Version, outcome: Outcome) -> None:
        """A video that failed gets no sidecar, since other programs would take it for a caption."""
        sidecar = self._sidecar(file)
        if os.path.lexists(sidecar):  # someone wrote it meanwhile
            return
        text = "".join(" ".join(ranked["caption"].split()) + "\n" for ranked in outcome.best)
        written = "" if outcome.error else checksum(text.strip())
        origin = (self.system, self.settings, *version)
        entry = Entry(sidecar.name, file.name, written, *origin, outcome.error or text)
        Journal(file.with_name(JOURNAL)).add(entry)
        if not outcome.error:
            write_text(sidecar, text)


def _text(sidecar: Path) -> str | None:
    """Line ends may change on a file's way through git or an editor, with no word changed."""
    try:
        return sidecar.read_text("utf-8-sig").strip() if sidecar.is_file() else None
    except (OSError, UnicodeError):
        return None
