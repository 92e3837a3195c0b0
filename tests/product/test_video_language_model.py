"""The video-language model: what it is asked, and that it answers as transformers does."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from PIL import Image

import vidcap
from support.lab import run
from support.pretrained import tiny_language_model, tiny_vlm
from support.videos import write_video
from vidcap.backbones.pretrained import tower_feature
from vidcap.catalog.models import TunedVlmSettings
from vidcap.models.base import CaptionModel, Captions
from vidcap.models.streams import Stream, StreamShape, videos_of
from vidcap.models.vlm import TunedVlm
from vidcap.text.vocabulary import END, PAD

PROMPT = "Describe this video in one short sentence."
LANCZOS = Image.Resampling.LANCZOS


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """10 seconds, at 8 frames a second."""
    return write_video(tmp_path_factory.mktemp("vlm") / "clip.mp4", frames=80)


def recorded(monkeypatch, **settings):
    """A captioner, its tokenizer, and a list that gets the ids of each prompt."""
    captioner = vidcap.PretrainedCaptioner(checkpoint=tiny_vlm(), max_words=1, **settings)
    model, prompts = captioner.system.model, []
    read_prompts = model.read_prompts

    def record(ids, tokens):
        prompts.extend(ids)
        return read_prompts(ids, tokens)

    monkeypatch.setattr(model, "read_prompts", record)
    return captioner, model.prompts._processor.tokenizer, prompts


def transformers_answer(path, frames, duration, max_words):
    processor = transformers.AutoProcessor.from_pretrained(tiny_vlm())
    model = transformers.AutoModelForImageTextToText.from_pretrained(tiny_vlm(), dtype="float32")
    content = [{"type": "video"}, {"type": "text", "text": PROMPT}]
    read = vidcap.read_frames(path, frames)
    metadata = {"fps": 8, "duration": duration, "total_num_frames": 8 * duration}
    inputs = processor(
        text=processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        ),
        videos=[[np.stack([Image.fromarray(f).resize((512, 512), LANCZOS) for f in read.pixels])]],
        do_resize=False,
        video_metadata=[metadata | {"frames_indices": read.indices.tolist()}],
        do_sample_frames=False,
        return_tensors="pt",
    )
    ids = model.generate(**inputs, max_new_tokens=max_words, do_sample=False)
    answer = processor.decode(ids[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)
    return " ".join(answer.split())


def test_greedy_captions_are_transformers_own(video, tmp_path, monkeypatch):
    """The clips share a batch, and their prompts differ in length.

    Random weights magnify any rounding, so both get the same resized frames, in float32.
    """
    monkeypatch.setattr("vidcap.running.runner.number_type", lambda *_: torch.float32)
    short = write_video(tmp_path / "short.mp4", seed=1, frames=1, width=80)
    captioner = vidcap.PretrainedCaptioner(
        checkpoint=tiny_vlm(), frames=2, max_words=6, one_sentence=False
    )
    right = [transformers_answer(video, 2, 10, 6), transformers_answer(short, 1, 0.125, 6)]
    assert captioner.caption([video, short]) == right and right[0] != right[1]


def test_a_beam_gives_several_captions_with_their_log_probabilities(video):
    def best(**options):
        settings = {"checkpoint": tiny_vlm(), "frames": 1, "max_words": 3}
        return vidcap.PretrainedCaptioner(**settings, **options).best(video)

    beam = best(beam=3)
    assert len({caption.text for caption in beam}) == 3
    assert 0 > beam[0].score >= beam[1].score >= beam[2].score
    assert {c.text for c in best(beam=3, consensus=4)} == {c.text for c in beam}


@pytest.mark.parametrize(
    ("answer", "one_sentence", "right"),
    [
        (" Mr. Lee waves. He sits.", True, "Mr. Lee waves."),
        (" Mrs. Lee is on TV. He sits.", True, "Mrs. Lee is on TV."),
        (" It costs 300.5 a day\nor more", True, "It costs 300.5 a day"),
        (" Mr. Lee waves. He sits.", False, "Mr. Lee waves. He sits."),
    ],
)
def test_the_caption_is_the_first_sentence(monkeypatch, video, answer, one_sentence, right):
    captioner = vidcap.PretrainedCaptioner(
        checkpoint=tiny_vlm(), frames=1, one_sentence=one_sentence
    )
    model, tokenizer = captioner.system.model, captioner.system.tokenizer
    ids = iter(tokenizer.encode(tokenizer.pieces.encode(answer).tokens))

    def recite(outputs):
        return 50.0 * torch.nn.functional.one_hot(torch.tensor([[next(ids)]]), len(tokenizer))

    monkeypatch.setattr(model, "_logits_of", recite)
    assert captioner.caption(video) == right


@torch.no_grad()
def test_captions_that_share_a_prompt_get_what_each_gets_alone():
    torch.manual_seed(0)
    settings = TunedVlmSettings(checkpoint=tiny_vlm(), frames=2)
    size = len(TunedVlm.fit_tokenizer(settings, (), 1))
    model = TunedVlm(settings, [StreamShape(32, 64)], size).eval()
    assert all(".lora_" in name for name, p in model.named_parameters() if p.requires_grad)
    assert sum(tensor.numel() for tensor in model.state_dict().values()) < 10_000
    streams = [Stream(torch.randn(2, 2, 64, 32), torch.tensor([[True, True], [True, False]]))]
    words = torch.tensor(
        [[[90, 80, 70, END], [60, END, PAD, PAD]], [[50, 40, END, PAD], [PAD] * 4]]
    )
    packed = model.teacher_force(model.encode_features(streams), Captions.of(words))
    stepped = CaptionModel.teacher_force(model, model.encode_features(streams), Captions.of(words))
    for number, (video, row) in enumerate([(0, 0), (0, 1), (1, 0)]):
        encoding = model.encode_features(videos_of(streams, slice(video, video + 1)))
        alone = model.teacher_force(encoding, Captions.of(words[video, row].view(1, 1, -1)))
        for forced in (packed, stepped):
            assert torch.allclose(
                forced.outputs[forced.captions == number], alone.outputs, atol=1e-3
            )


def test_the_tower_is_a_backbone_like_any_other(video):
    captioner = vidcap.PretrainedCaptioner(checkpoint=tiny_vlm(), frames=1)
    (tokens,) = captioner.features(video)
    model = transformers.AutoModel.from_pretrained(tiny_vlm(), dtype="float32")
    processor = transformers.AutoVideoProcessor.from_pretrained(tiny_vlm())
    pixels = processor([vidcap.read_frames(video, 1).pixels], return_tensors="pt").pixel_values
    (right,) = model.get_image_features(pixels).pooler_output
    assert tokens.values.shape == (1, 8, 8, 32) and tokens.values.dtype == np.float16
    ours = torch.tensor(tokens.values).float().view(64, 32)
    assert torch.cosine_similarity(ours.flatten(), right.flatten(), 0) > 0.99


@pytest.mark.parametrize("settings", [{}, {"server": "http://localhost:1/v1"}])
def test_int8_is_refused_for_any_other_model(settings):
    Path("other").mkdir()
    Path("other/config.json").write_text('{"model_type": "qwen2_vl"}')
    with pytest.raises(vidcap.VidcapError, match="int8 is only for a SmolVLM2"):
        vidcap.PretrainedCaptioner(checkpoint="other", precision="int8", **settings)


def test_the_tower_runs_in_int8(video):
    rounded, exact = (
        vidcap.PretrainedCaptioner(checkpoint=tiny_vlm(), frames=1, max_words=2, precision=name)
        for name in ("int8", "fp32")
    )
    tokens = (torch.tensor(each.features(video)[0].values).double() for each in (rounded, exact))
    assert 0.98 <= torch.cosine_similarity(*map(torch.flatten, tokens), 0) < 1 - 1e-6
    options = ["--checkpoint", tiny_vlm(), "--frames", 1, "--precision", "int8"]
    printed = run(".", "vidcap", "caption", video, *options).out
    assert printed.startswith(rounded.caption(video))


def test_another_family_has_no_cached_tokens():
    with pytest.raises(vidcap.VidcapError, match=r"only SmolVLM2 is tuned.*no streams"):
        tower_feature(tiny_language_model(), 1)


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
