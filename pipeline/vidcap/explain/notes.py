"""What a reader must know so as not to misread an explanation, as a page or as a figure."""

from vidcap.captioning.explanation import Explanation


def stream_labels(explanation: Explanation) -> list[str]:
    return [
        f"{name} (no sound)" if name in explanation.silent_streams else name
        for name in explanation.stream_names
    ]


def explanation_notes(explanation: Explanation) -> list[str]:
    view, trace = explanation.view, explanation.trace
    if view is None:
        notes = ["The model sees no pictures. These are the middle of each frame."]
    elif view.resize == (view.crop, view.crop):
        notes = ["Each picture is the whole frame, squeezed into a square as the model saw it."]
    else:
        notes = ["Each picture is the model's crop: the middle of the frame, without its edges."]
    if explanation.silent_streams:
        names = " and ".join(f"“{name}”" for name in explanation.silent_streams)
        notes.append(f"This video has no sound, so the model got nothing from {names}.")
    if trace.frames is not None and len(explanation.stream_names) > 1:
        how = "" if trace.streams is None else ", each by its share"
        notes.append(f"A frame's weight is for that moment in all streams, blended{how}.")
    return notes
