"""Making the user study of MA-LSTM's section 4.7: blind rating pages, and their key."""

import random
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from vidcap.evaluation.results import References, Result
from vidcap.extraction.stores import Videos
from vidcap.media.jobs import Job, PreviewRequest
from vidcap.media.pool import Finished, decode
from vidcap.report.pages import write_page
from vidcap.study.files import CRITERIA, HUMAN, KEY_FILE, Key, write_key
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest
from vidcap.support.progress import progress
from vidcap.text.tokens import detokenize, tokenize

TEMPLATE = Path(__file__).parent / "templates/study.html"


def write_study(
    folder: Path,
    results: Mapping[str, Result],
    references: References,
    videos: Videos,
    count: int,
    seed: int,
) -> int:
    """Write `key.json`, and `pages/` to hand to the raters. Return the number of clips."""
    if (folder / KEY_FILE).exists():
        raise VidcapError(
            f"{folder} holds a study, and a new key would void its ratings: name a new folder"
        )
    captions_by_system = {
        name: dict(zip(result.test.ids, result.test.runs[0].captions, strict=True))
        for name, result in results.items()
        if result.test
    }
    if len(captions_by_system) < len(results):
        raise VidcapError("a study needs a test split with references")
    ids = sorted(set(videos.paths).intersection(references, *captions_by_system.values()))
    if not ids:
        raise VidcapError("none of the test clips' videos is on this machine")
    shuffler, clips, jobs = random.Random(seed), [], []
    items: dict[str, list[str]] = {}
    for number, id in enumerate(shuffler.sample(ids, min(count, len(ids))), 1):
        human = shuffler.choice(references[id])
        authors = defaultdict(list)
        for name, caption in [
            *((name, system_captions[id]) for name, system_captions in captions_by_system.items()),
            (HUMAN, human),
        ]:
            # Capitals and full stops would give the author away.
            authors[detokenize(tokenize(caption))].append(name)
        captions = {
            f"{number}-{at}": c for at, c in enumerate(shuffler.sample([*authors], len(authors)), 1)
        }
        items |= {item: authors[caption] for item, caption in captions.items()}
        clips.append((f"clips/{number}.mp4", list(captions.items())))
        preview = PreviewRequest(folder / "pages" / clips[-1][0], videos.spans.get(id))
        path = videos.paths[id]
        jobs.append((id, Job(path, (preview,), frame_rate=videos.frame_rates.get(path))))
    with progress("copying clips", len(jobs)) as advance:
        for event in decode(jobs):
            if isinstance(event, Finished):
                if event.error:
                    raise VidcapError(f"{videos.paths[event.tag]}: {event.error}")
                advance(1)
    key = Key(study=digest([clips, items])[:16], systems=[*results, HUMAN], items=items)
    singles = [(video, [caption]) for video, captions in clips for caption in captions]
    for group, screens in (("rate", clips), ("guess", shuffler.sample(singles, len(singles)))):
        page = folder / "pages" / f"{group}.html"
        write_page(page, TEMPLATE, study=key.study, group=group, screens=screens, criteria=CRITERIA)
    write_key(folder, key)
    return len(clips)
