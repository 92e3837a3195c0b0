"""Commands that ask questions of stored features."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vidcap.cli.captions import AsJson
from vidcap.cli.features import Store
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

_PRINTED = 5  # findings of each kind


class Captions(StrEnum):
    joined = "joined"
    each = "each"
    none = "none"


def search(
    folder: Store,
    text: Annotated[list[str] | None, Argument(help="What the clips should show.")] = None,
    like: Annotated[
        str | None, Option(metavar="CLIP", help="A clip of the store, in place of a text.")
    ] = None,
    top: Annotated[int, Option(min=1, help="How many clips to list.")] = 10,
    as_json: AsJson = False,
    weights: Annotated[
        Path | None, Option(help="The backbone's folder, if it is not the published one.")
    ] = None,
) -> None:
    """List the clips that best match a text, or another clip."""
    from vidcap.inspection.search import Search

    query = " ".join(text or []).strip()
    if bool(query) == bool(like):
        raise VidcapError("give either a text to search for, or --like CLIP")
    if like:
        hits = Search(folder).by_example(like, top)
    else:
        hits = Search(folder).by_text(query, top, [weights] if weights else [])
    if as_json:
        print(json.dumps([asdict(hit) for hit in hits], indent=1))
        return
    width = max((len(hit.clip) for hit in hits), default=0)
    for hit in hits:
        time = "-" if hit.seconds is None else f"{hit.seconds:.2f} s"
        print(f"{hit.clip:{width}}  {time:>10}  {hit.score:6.3f}")


def audit(
    feature: Annotated[
        str | None, Option(help="Which to look through. By default, an image-text backbone's.")
    ] = None,
    captions: Annotated[
        Captions, Option(help="Check a clip's captions as one text, one by one, or not at all.")
    ] = Captions.joined,
    similarity: Annotated[
        float, Option(min=0, max=1, help="The least that makes two clips near-duplicates.")
    ] = 0.85,
    top: Annotated[int, Option(min=0, help="How many findings of each kind the page plays.")] = 40,
) -> None:
    """List near-duplicate clips, captions that do not fit, and blank or frozen clips."""
    from vidcap.config.params import load_params
    from vidcap.inspection.audit import audit
    from vidcap.inspection.findings import PAGE, TABLE
    from vidcap.planning.layout import PARAMS

    summary, sections = audit(load_params(PARAMS), feature, captions.value, similarity, top)
    print(summary)
    for section in sections:
        print(f"\n{section.heading}")
        if section.findings or not section.is_checked:
            print(section.remark, *section.findings[:_PRINTED], sep="\n  ")
    note(f"\nwrote {PAGE} and {TABLE}")
