"""What to do about near-duplicates across splits, and a list for `dataset.exclude`."""

from collections.abc import Sequence
from pathlib import Path

from vidcap.inspection.findings import Finding
from vidcap.support.files import read_text, write_text

EXCLUDED = Path("exclude.txt")

_HEADER = (
    "# Clips that look like one in a later split. Delete the lines of false alarms, and set\n"
    f"# dataset.exclude to {EXCLUDED} in params.yaml. A line that starts with # has no effect.\n"
)


def advise_on_leaks(pairs: Sequence[Finding]) -> str:
    """List the training or validation clip of each pair, so that the test set stays whole."""
    across = [pair for pair in pairs if pair.is_across_splits]
    count = f"Pairs across splits: {len(across)}."
    leaks = [pair for pair in across if pair.other_split in ("train", "val")]
    if not leaks:
        return count
    if EXCLUDED.exists():
        # The list is the user's now, so nothing in it changes and new lines have no effect.
        text, prefix = read_text(EXCLUDED).rstrip("\n") + "\n", "# "
        edit = "It was there already, so new ones are added after a #: remove that from true copies"
    else:
        text, prefix, edit = _HEADER, "", "Delete the false alarms there"
    listed = {line.strip().removeprefix("#").strip() for line in text.splitlines()}
    for pair in leaks:
        if pair.other_clip not in listed:
            listed.add(pair.other_clip)
            text += f"\n# like {pair.clip} ({pair.split}), by {pair.score:.2f}\n"
            text += f"{prefix}{pair.other_clip}\n"
    write_text(EXCLUDED, text)
    return (
        f"{count} They come first, as they can raise the scores. A pair may be a false alarm, such "
        f"as two takes in one studio, so watch it. {EXCLUDED} lists the training or validation "
        f"clip of each. {edit}. To leave the listed clips out, put “exclude: {EXCLUDED}” under "
        "“dataset” in params.yaml, and run dvc repro. If that key names another list already, add "
        "the lines to that one."
    )
