"""What the video-language model is asked, and how it answers."""

import json
import re
import shutil
from pathlib import Path

import pytest
import tokenizers

import vidcap
from support.pretrained import tiny_vlm
from support.videos import write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """10 seconds, at 8 frames a second."""
    return write_video(tmp_path_factory.mktemp("vlm") / "clip.mp4", frames=80)


def recorded(monkeypatch, **settings):
    """A captioner, its tokenizer, and a list that gets the ids of each prompt."""
    captioner = vidcap.PretrainedCaptioner(checkpoint=tiny_vlm(), max_words=1, **settings)
    model, processor = captioner.system._model_and_processor
    generate, prompts = model.generate, []

    def record(**inputs):
        prompts.append(inputs["input_ids"][0].tolist())
        return generate(**inputs)

    monkeypatch.setattr(model, "generate", record)
    return captioner, processor.tokenizer, prompts


def test_the_prompt_has_the_clips_duration_and_the_frames_times(monkeypatch, video):
    captioner, tokenizer, prompts = recorded(monkeypatch, frames=2)
    captioner.caption(video)
    captioner.caption(vidcap.read_frames(video, 2))
    captioner.caption(vidcap.read_frames(video, 80).pixels, fps=8)
    captioner.caption_spans(video, [(2.2, 8.2)])
    captioner.caption(vidcap.read_frames(video, 2, start=2.2, end=8.2))
    captioner.caption_spans(video, [(7, 11.5)])  # it runs past the end
    captioner.caption_spans(video, [(3.05, 3.1)])  # its one frame appears before it
    assert [re.findall(r"\d+:[\d:]*\d", tokenizer.decode(ids)) for ids in prompts] == [
        *[["0:00:10", "00:02", "00:07"]] * 3,
        *[["0:00:06", "00:01", "00:04"]] * 2,
        ["0:00:03", "00:00", "00:02"],
        ["0:00:00", "00:00"],
    ]


@pytest.mark.parametrize(("by_template", "by_tokenizer"), [(1, 0), (0, 1), (1, 1)])
def test_the_prompt_has_one_bos_token(monkeypatch, video, by_template, by_tokenizer):
    captioner, tokenizer, prompts = recorded(monkeypatch, frames=1)
    if not by_template:
        tokenizer.bos_token = "<|endoftext|>"
    bos, bos_id = tokenizer.bos_token, tokenizer.bos_token_id
    tokenizer.backend_tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        f"{bos} " * by_tokenizer + "$A", special_tokens=[(bos, bos_id)]
    )
    captioner.caption(video)
    assert prompts[0][0] == bos_id and prompts[0].count(bos_id) == 1


def test_the_checkpoints_own_way_to_generate_is_ignored(video):
    def answer(checkpoint):
        return vidcap.PretrainedCaptioner(checkpoint=checkpoint, frames=1, max_words=4).best(video)

    greedy = answer(tiny_vlm())
    path = shutil.copytree(tiny_vlm(), Path("other")) / "generation_config.json"
    settings = json.loads(path.read_text())
    for changes in (
        {"num_beams": 3, "do_sample": True},
        {"repetition_penalty": 0.1, "forced_eos_token_id": 100},
    ):
        path.write_text(json.dumps(settings | changes))
        assert answer("./other") == greedy
