"""CLIPScore and RefCLIPScore (Hessel et al., 2021), with a video's mean frame as the image."""

import numpy as np
from numpy.typing import ArrayLike

from vidcap.scoring.metrics import Comparison, Metric, Statistic, mean_over_videos
from vidcap.support.errors import VidcapError

_PREFIX = "A photo depicts "
_STRETCH = 2.5  # the paper's w, which spreads CLIP's cosines over 0 to 1


def _clip_scores(comparison: Comparison, with_references: bool = False) -> ArrayLike:
    space = comparison.image_text
    if space is None:
        raise VidcapError("CLIPScore needs the videos: name it in a workspace's report.metrics")
    videos = [video for video, _ in comparison.captions]
    captions = space.embed([_PREFIX + caption for caption in comparison.written])
    scores = _STRETCH * (captions * space.videos(comparison.ids)[videos]).sum(1).clip(0)
    if not with_references:
        return np.asarray(scores)
    by_video = comparison.written_references
    embedded = space.embed([_PREFIX + text for texts in by_video for text in texts])
    references = np.split(embedded, np.cumsum([*map(len, by_video)])[:-1])
    pairs = zip(videos, captions, strict=True)
    nearest = np.array([(references[video] @ caption).max() for video, caption in pairs]).clip(0)
    return np.asarray(2 * scores * nearest / np.maximum(scores + nearest, 1e-12))


def _with_references(comparison: Comparison) -> ArrayLike:
    """The harmonic mean of CLIPScore and the cosine with the nearest reference."""
    return _clip_scores(comparison, with_references=True)


IMAGE_TEXT_METRICS = {
    "CLIPScore": Metric("CLIPScore", Statistic(1, _clip_scores), mean_over_videos),
    "RefCLIPScore": Metric("RefCLIPScore", Statistic(1, _with_references), mean_over_videos),
}
