"""What the tables' columns mean, for a reader who has only the page."""

from vidcap.scoring.intervals import LEAST_P
from vidcap.scoring.metrics import Metrics

_BLEU = (
    "The share of a caption's runs of words that a reference also has, with a penalty for short "
    "captions. BLEU-4 counts runs of up to four words. From 0 to 100; higher is better."
)
_METRICS = {
    "METEOR": "How well the words line up with the closest reference's, allowing stems, synonyms "
    "and paraphrases. From 0 to 100; higher is better.",
    "chrF": "The runs of up to six characters that a caption shares with its closest reference. It "
    "fits any language. From 0 to 100; higher is better.",
    "ROUGE_L": "The longest series of words that a caption and a reference have in the same "
    "order. From 0 to 100; higher is better.",
    "CIDEr": "Agreement with all of a clip's references, in which rare phrases count most. From "
    "0 to 1000; higher is better. Compare it only between rows with the same clips.",
    "CLIPScore": "How well a caption matches the clip's frames, by an image-text model. It uses "
    "no references. Higher is better.",
    "RefCLIPScore": "CLIPScore combined with the caption's likeness to the closest reference.",
    "Support": "How much of a caption the references bear out, whatever the wording. "
    "Higher is better. A short, vague caption can score well, so read it beside Coverage.",
    "Coverage": "How much of the references a caption tells, in meaning. Higher is better.",
    "Precision": "The share of the predicted events that overlap a true one enough.",
    "Recall": "The share of the true events that a predicted one overlaps enough.",
    "F1@0.7": "Precision and recall in one number, where two events must share 70% of their time.",
    "SODA_c": "How well the events tell the video's story: METEOR times overlap, with each true "
    "event matched once and in order. Missing and repeated events lower it.",
}
_CHECKS = {
    "95% interval": "How far the test CIDEr-D could move with another draw of clips like these. "
    "It does not cover the luck of the seeds.",
    "Shuffled": "The test CIDEr-D when each clip is given another's features. A model that uses "
    "the video scores far lower that way.",
    "Validation": "CIDEr-D on the validation clips, with captions made as the test captions are, "
    "usually by beam search. The training curve uses greedy search, so its figure can differ.",
    "Distinct": "How many different captions were written. Very few suggest that the model "
    "ignores the video.",
    "Words": "The mean length of a caption.",
}


def metric_meanings(metrics: Metrics) -> dict[str, str]:
    meanings = {"BLEU": _BLEU} if any(key.startswith("Bleu_") for key in metrics) else {}
    return meanings | {metrics[key].title: _METRICS[key] for key in metrics if key in _METRICS}


def check_meanings(baseline: str | None) -> dict[str, str]:
    """Of the table on how far to trust the scores."""
    paired_test = {
        f"Minus {baseline}": f"This row's test CIDEr-D minus that of the baseline, {baseline}, "
        "with the 95% interval of that difference. Above 0, this row did better. report.against "
        "in params.yaml chooses the baseline.",
        "p": "How often chance in the choice of clips would give so large a difference from the "
        "baseline, up or down, if the two were equally good. Below 0.05 is commonly taken as a "
        "real difference; a larger p does not show that they are equal. It is not corrected for "
        f"the number of rows. ≤ {LEAST_P:.3f} is the least that the resamples can show.",
    }
    return _CHECKS | paired_test if baseline else _CHECKS
