"""`vidcap audit`: a workspace's duplicates, wrong captions and still clips, from its features."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from vidcap.backbones.resolve import embeds_text
from vidcap.config.params import Params
from vidcap.config.sections import Feature
from vidcap.datasets.dataset import stored_id
from vidcap.extraction.caption_embeddings import TextEncoder
from vidcap.extraction.stores import Videos
from vidcap.inspection.caption_fit import fits, joined, poor_fits
from vidcap.inspection.duplicates import nearest_pairs
from vidcap.inspection.findings import Finding, Section, write_findings
from vidcap.inspection.leaks import advise_on_leaks
from vidcap.inspection.stillness import still_clips
from vidcap.inspection.text_backbone import image_text_backbone
from vidcap.inspection.vectors import StoreVectors, store_vectors
from vidcap.planning import layout
from vidcap.reading.clips import Clip
from vidcap.reading.names import SPLITS
from vidcap.store.index import INDEX, read_index
from vidcap.support.errors import VidcapError, unknown

CaptionCheck = Literal["joined", "each", "none"]

_INPUTS = ("frames", "optical flow", "waveform", "sound")  # from the best for an audit
_LEAST_TYPICAL_FIT = 1.0  # below which right and wrong captions score much alike


def audit(
    params: Params, feature: str | None, check: CaptionCheck, similarity: float, top: int
) -> tuple[str, list[Section]]:
    """Write the page and the CSV. Return a sentence on what was looked at, and the findings.

    Clips with `similarity` or more are near-duplicates. The page shows the `top` of each kind.
    """
    name = _chosen_feature(params, feature)
    vectors, videos = store_vectors(layout.FEATURES / name), layout.read_videos()
    listed = _prepared_clips(videos)
    clips = [clip for clip in listed if clip.id in vectors.places]
    summary = f"Looked at {len(clips)} of {len(listed)} clips, through {name} ({vectors.recipe})."
    stills = _stills(clips, vectors, videos)
    # Blank clips would all match each other, and fit no caption.
    blank = {finding.clip for finding in stills.findings if finding.kind == "blank"}
    clips = [clip for clip in clips if clip.id not in blank]
    sections = [_duplicates(clips, vectors, similarity), _misfits(clips, vectors, check), stills]
    captions = {clip.id: clip.captions for clip in listed}
    write_findings(summary, sections, captions, videos, top)
    return summary, sections


def _chosen_feature(params: Params, asked: str | None) -> str:
    def rank(name: str) -> tuple[bool, int, bool]:
        feature, recipe = params.features[name], read_index(layout.FEATURES / name).recipe
        # CLAP takes text too, but only pictures show a duplicate or a blank clip.
        takes_text = recipe.preprocess and isinstance(feature, Feature) and embeds_text(feature)
        return not takes_text, _INPUTS.index(recipe.input), recipe.grid is not None

    if not params.features:
        raise VidcapError("an audit reads features, and params.yaml names none")
    if asked and asked not in params.features:
        raise VidcapError(unknown("feature", asked, params.features))
    names = [asked] if asked else list(params.features)
    extracted = [name for name in names if (layout.FEATURES / name / INDEX).exists()]
    if not extracted:
        raise VidcapError(
            f"there are no {asked or 'extracted'} features yet: run dvc repro extract"
        )
    return extracted[0] if len(extracted) == 1 else min(extracted, key=rank)


def _prepared_clips(videos: Videos) -> list[Clip]:
    """Split by split, and file by file. A set in `also_test` is a split of its own."""
    splits = {split: layout.read_captions(split) for split in SPLITS}
    for name, captions in layout.read_other_tests().items():
        splits[f"test:{name}"] = {stored_id(name, id): tuple(its) for id, its in captions.items()}
    clips: list[Clip] = []
    for split, texts in splits.items():
        of_split = (Clip(id, texts[id], split, span=videos.spans.get(id)) for id in texts)
        clips += sorted(of_split, key=lambda clip: clip.video)
    return clips


def _duplicates(clips: Sequence[Clip], vectors: StoreVectors, least: float) -> Section:
    title = "Near-duplicates"
    if len(clips) < 2:
        return Section(title, remark="There are fewer than two clips.", is_checked=False)
    findings = []
    for place, earlier, cosine in nearest_pairs(vectors.means([c.id for c in clips]), clips):
        if (score := round(cosine, 4)) >= least:
            clip, other = clips[place], clips[earlier]
            findings.append(Finding("duplicate", clip.id, clip.split, score, other.id, other.split))
    findings.sort(key=lambda f: (not f.is_across_splits, -(f.score or 0)))
    return Section(title, findings, advise_on_leaks(findings))


def _misfits(clips: Sequence[Clip], vectors: StoreVectors, check: CaptionCheck) -> Section:
    title = "Captions that do not fit"
    clips = [clip for clip in clips if clip.captions]
    if check == "none" or len(clips) < 2:
        remark = "Not asked for." if check == "none" else "Fewer than two clips have captions."
        return Section(title, remark=remark, is_checked=False)
    pairs = [
        (clip, text)
        for clip in clips
        for text in (dict.fromkeys(clip.captions) if check == "each" else [joined(clip.captions)])
    ]
    try:
        texts = TextEncoder(image_text_backbone(vectors.recipe)).embed([text for _, text in pairs])
    except VidcapError as error:  # the other findings are still worth having
        return Section(title, remark=str(error), is_checked=False)
    scores = fits(texts, vectors.means([clip.id for clip, _ in pairs]))
    typical = float(np.median(scores))
    findings = []
    for place in poor_fits(scores):
        clip, text = pairs[place]
        score = round(float(scores[place]), 4)
        findings.append(Finding("caption", clip.id, clip.split, score, caption=text))
    remark = f"A typical fit here is {typical:.1f}, and another clip's caption would get about 0."
    if typical < _LEAST_TYPICAL_FIT:
        remark += " The backbone can hardly tell these captions apart, so the list says little."
    return Section(title, findings, remark)


def _stills(clips: Sequence[Clip], vectors: StoreVectors, videos: Videos) -> Section:
    title = "Blank or frozen clips"
    if vectors.recipe.input in ("sound", "waveform") or np.isnan(vectors.changes).all():
        remark = "It needs features of two or more frames of each clip."
        return Section(title, remark=remark, is_checked=False)
    changes = {clip.id: float(vectors.changes[vectors.places[clip.id]]) for clip in clips}
    kinds = dict(still_clips(changes, videos))
    findings = [Finding(kinds[clip.id], clip.id, clip.split) for clip in clips if clip.id in kinds]
    remark = "A blank clip shows one flat colour, and a frozen clip one picture."
    return Section(title, sorted(findings, key=lambda finding: finding.kind), remark)
