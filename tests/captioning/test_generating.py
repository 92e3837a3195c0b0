"""Any checkpoint of transformers, held against that library's own answer."""

import json
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from support.chat_models import FAMILIES, TAKE_VIDEO, tiny_chat_model
from support.lab import Lab, run
from support.pretrained import tiny_language_model
from support.servers import Hub
from support.videos import write_video
from vidcap import VidcapError
from vidcap.config.params import load_params, parse_params
from vidcap.media.frames import Frames
from vidcap.planning.prepare import prepare
from vidcap.support.devices import only_device
from vidcap.systems import generating
from vidcap.systems.answers import answer_of
from vidcap.systems.clip import Clip, ClipError
from vidcap.systems.pretrained import pretrained_system
from vidcap.workspace.check import check

PROMPT, FPS = "a dog runs left", 5
ASKED = {"prompt": PROMPT, "frames": 4, "max_words": 8, "one_sentence": False, "precision": "fp32"}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def system_of(family, **settings):
    checkpoint = tiny_chat_model(family) if family in FAMILIES else family
    return pretrained_system(ASKED | {"checkpoint": checkpoint} | settings)


def clip_of(seed, indices=(2, 7, 12, 17), height=32, width=48, start=0):
    """Four seconds, from `start` on."""
    blocks = np.random.default_rng(seed).integers(0, 256, (len(indices), 2, 2, 3), np.uint8)
    pixels = blocks.repeat(height // 2, 1).repeat(width // 2, 2)
    indices = np.array(indices) + start * FPS
    return Clip(in_memory=Frames(pixels, indices, indices / FPS, (start, start + 4)))


CLIPS = [clip_of(0), clip_of(1, height=64), clip_of(2, (3, 10, 16)), clip_of(3, start=60)]


@cache
def published(family):
    folder = tiny_chat_model(family)
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder)
    return transformers.AutoProcessor.from_pretrained(folder), model


def librarys_own(family, clip, **options):
    """One clip's texts and scores, as transformers' manual gets them."""
    (processor, model), frames = published(family), clip.in_memory
    content, told = [{"type": "image", "image": frame} for frame in frames.pixels], {}
    if family in TAKE_VIDEO:
        content = [{"type": "video", "video": frames.pixels}]
        indices = (frames.indices - frames.span[0] * FPS).tolist()
        metadata = {"total_num_frames": 4 * FPS, "fps": FPS, "frames_indices": indices}
        told = {"video_metadata": [metadata], "do_sample_frames": False}
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": [*content, {"type": "text", "text": PROMPT}]}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        processor_kwargs=told,
    )
    greedy = {"do_sample": False, "repetition_penalty": 1.0, "max_new_tokens": 8}
    output = model.generate(
        **inputs, **greedy, **options, return_dict_in_generate=True, output_scores=True
    )
    written = output.sequences[:, inputs["input_ids"].shape[1] :]
    texts = processor.batch_decode(written, skip_special_tokens=True)
    if options:
        return texts, output.sequences_scores.tolist()
    steps = model.compute_transition_scores(output.sequences, output.scores, normalize_logits=True)
    return texts, steps.sum(1).tolist()


def texts_of(system, clips=CLIPS):
    return [ranking[0].text for ranking in system.rank(clips)]


def copy_of(family):
    return Path(shutil.copytree(tiny_chat_model(family), "copy"))


def scripted(system, words):
    """Make the model write these words and end. Give a list that grows with each of its steps."""
    ids, steps = system.processor.tokenizer.convert_tokens_to_ids([*words.split(), "</s>"]), []

    def write_the_next(module, inputs, logits):
        logits[..., ids[len(steps)]] = 1000
        steps.append(logits)

    system.model.get_output_embeddings().register_forward_hook(write_the_next)
    return steps


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("beam", [1, 3])
def test_each_clip_of_a_batch_gets_the_librarys_own_answer(family, beam):
    ranked = {"length_penalty": 0.5} if beam > 1 else {}
    search = {"num_beams": beam, "num_return_sequences": beam, **ranked} if ranked else {}
    rankings = system_of(family, beam=beam, **ranked).rank(CLIPS)
    for clip, ranking in zip(CLIPS, rankings, strict=True):
        texts, scores = librarys_own(family, clip, **search)
        assert [caption.text for caption in ranking] == texts
        assert [caption.score for caption in ranking] == pytest.approx(scores, abs=1e-3)
    assert len({ranking[0].text for ranking in rankings}) > 1


@pytest.mark.parametrize("family", ["Qwen2.5-VL", "Qwen3-VL"])
def test_times_count_from_the_clips_start(family):
    slowly = replace(CLIPS[0].in_memory, seconds=CLIPS[0].in_memory.seconds * 2, span=(0, 8))
    clips = [CLIPS[0], clip_of(0, start=60), Clip(in_memory=slowly)]
    first, later, slower = (ranking[0].score for ranking in system_of(family).rank(clips))
    assert later == pytest.approx(first, abs=1e-4)
    assert slower != pytest.approx(first, abs=1e-2)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_single_frame(family):
    assert all(texts_of(system_of(family, frames=1)))


def test_no_repeat_ngram_bans_the_captions_words_and_not_the_prompts():
    system = system_of("LLaVA", no_repeat_ngram=1)
    scripted(system, "a dog a")
    words = texts_of(system, CLIPS[:1])[0].split()
    assert words[:2] == ["a", "dog"]
    assert words.count("a") == 1


def test_one_sentence_stops_the_model_at_the_second():
    system = system_of("LLaVA", one_sentence=True)
    steps = scripted(system, "a dog runs . the cat sits")
    assert texts_of(system, CLIPS[:1]) == ["a dog runs ."]
    assert len(steps) == 5


def test_a_piece_of_a_word_starts_no_sentence(monkeypatch):
    system, pieces = system_of("LLaVA", one_sentence=True), ["A U.S.", " A", "rmy", " dog.", " It"]
    scripted(system, "a dog runs the cat sits")
    monkeypatch.setattr(
        system.processor.tokenizer, "decode", lambda ids: "".join(pieces[: len(ids)])
    )
    assert texts_of(system, CLIPS[:1]) == ["A U.S. Army dog."]


@pytest.mark.parametrize(
    ("opening", "written", "answer"),
    [
        ("", "<think> cat . mat </think> a dog", "a dog"),
        ("<think>\n", "cat . mat </think> a dog", "a dog"),
        ("<think>\n", "the cat sits", "reasoning and no answer"),
        ("", "", "empty"),
    ],
)
def test_reasoning_is_no_part_of_a_caption(opening, written, answer):
    with (copy_of("LLaVA") / "chat_template.jinja").open("a") as template:
        template.write(opening)
    system = system_of("copy", one_sentence=True)
    scripted(system, written)
    (ranking,) = system.rank(CLIPS[:1])
    assert answer in str(ranking) if isinstance(ranking, ClipError) else ranking[0].text == answer


@pytest.mark.parametrize(
    ("text", "first", "whole"),
    [
        (" A dog runs. It barks.", "A dog runs.", "A dog runs. It barks."),
        ("<think>Hm. Yes.</think>\n\nA dog\nIt barks", "A dog", "A dog It barks"),
        ("Mr. Lee runs 3.5 km.", "Mr. Lee runs 3.5 km.", "Mr. Lee runs 3.5 km."),
    ],
)
def test_the_answer_in_a_text(text, first, whole):
    assert (answer_of(text, True), answer_of(text, False)) == (first, whole)


def test_a_clip_that_cannot_be_used_leaves_the_others_their_answers():
    Path("broken.mp4").write_text("no video")
    system, thin = system_of("Qwen3-VL"), clip_of(4, height=2, width=600)
    broken, refused, good = system.rank([Clip(path=Path("broken.mp4")), thin, CLIPS[0]])
    assert isinstance(broken, ClipError)
    assert "aspect ratio" in str(refused)
    assert [good[0].text] == librarys_own("Qwen3-VL", CLIPS[0])[0]


def test_more_frames_than_the_model_can_read():
    (error,) = system_of("LLaVA", frames=16).rank([clip_of(0, range(16))])
    assert "reads 64 tokens" in str(error)


def test_a_batch_is_halved_when_memory_runs_out():
    system = system_of("Qwen3-VL")
    expected, generate = texts_of(system), system.model.generate

    def for_one_clip(**inputs):
        if len(inputs["input_ids"]) > 1:
            raise torch.OutOfMemoryError
        return generate(**inputs)

    system.model.generate = for_one_clip
    assert texts_of(system) == expected


@pytest.mark.parametrize("family", FAMILIES)
def test_half_precision_on_the_cpu(family, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    system = system_of(family, precision="auto")
    assert (system.model.dtype, torch.get_default_dtype()) == (torch.bfloat16, torch.float32)
    assert all(texts_of(system))


def test_where_the_weights_go(monkeypatch):
    """The GPUs are made up: three, of which two are allowed, with 100 bytes free on each."""
    monkeypatch.setenv("VIDCAP_DEVICES", "cuda:0,cuda:2")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (100, 100))
    for name in ("_start_cuda", "_make_cuda_repeatable", "make_current"):
        monkeypatch.setattr(f"vidcap.support.devices.{name}", lambda *gpu: None)
    with only_device(first := torch.device("cuda:0")):
        assert generating._placement(70, first) == {"device_map": first}
        assert generating._placement(150, first)["max_memory"] == {0: 100, 2: 100}
        with pytest.raises(VidcapError, match="more GPUs"):
            generating._placement(250, first)


def test_missing_pickled_or_broken_weights_are_refused():
    file = copy_of("LLaVA") / "model.safetensors"
    weights = {key: value.clone() for key, value in load_file(file).items()}
    save_file({key: value * np.nan for key, value in weights.items()}, file)
    with pytest.raises(VidcapError, match="gives NaN"):
        system_of("copy").rank(CLIPS)
    save_file({key: value for key, value in weights.items() if "projector" not in key}, file)
    with pytest.raises(VidcapError, match=r"lacks .*projector"):
        system_of("copy")
    file.unlink()
    torch.save(weights, "copy/pytorch_model.bin")
    with pytest.raises(VidcapError, match="only safetensors"):
        system_of("copy")


def test_a_checkpoints_own_code_is_not_run():
    folder = copy_of("LLaVA")
    (folder / "own.py").write_text("open('ran', 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForImageTextToText": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(VidcapError, match="runs no code"):
        system_of("copy")
    assert not Path("ran").exists()


def test_prepare_loads_a_processor_only_when_its_checkpoint_has_changed(tmp_path, monkeypatch):
    checkpoint, lab = copy_of("LLaVA").absolute(), Lab.create(tmp_path / "lab", videos=5)
    monkeypatch.chdir(lab.folder)
    lab.set("experiments", {"row": {"model": "vlm", "checkpoint": str(checkpoint)}})
    prepare(params := load_params(Path("params.yaml")))
    with monkeypatch.context() as patch:
        patch.setattr("vidcap.planning.experiment_plans.load_chat_processor", None)
        prepare(params)
    (checkpoint / "chat_template.jinja").unlink()
    with pytest.raises(VidcapError, match="chat template"):
        prepare(params)


def test_what_check_refuses(tmp_path, monkeypatch):
    (copy_of("LLaVA") / "chat_template.jinja").unlink()
    lab = Lab.create(tmp_path / "lab", videos=5)
    monkeypatch.chdir(lab.folder)
    causes = {tiny_language_model(): "image-text-to-text", str(tmp_path / "copy"): "chat template"}
    for checkpoint, cause in causes.items():
        lab.set("experiments", {"row": {"model": "vlm", "checkpoint": checkpoint}})
        (error,) = (
            found for found in check(load_params(Path("params.yaml"))) if found.level == "error"
        )
        assert cause in error.text
    lab.set("experiments.row.decode", {"beam": 2, "consensus": 4})
    with pytest.raises(VidcapError, match="consensus needs streams"):
        load_params(Path("params.yaml"))
    with pytest.raises(VidcapError, match="consensus needs streams"):
        system_of("LLaVA", beam=2, consensus=4)


def test_a_row_joins_those_that_share_retrieved_consensus():
    dataset, decode = {"format": "demo", "root": "data"}, {"beam": 8, "retrieved_consensus": True}
    values = {"dataset": dataset, "experiments": {"row": {"model": "vlm"}}, "decode": decode}
    assert parse_params(values).experiments["row"].decode.beam == 8


def test_the_command_with_shards_on_a_hub(tmp_path):
    hub = Hub(tmp_path)
    files, (processor, model) = hub.publish("lab/chat", "a" * 40), published("Qwen3-VL")
    model.save_pretrained(files, max_shard_size="50KB")
    processor.save_pretrained(files)
    assert not (files / "model.safetensors").exists()
    write_video(video := tmp_path / "clip.mp4")
    with hub.serving() as environment:
        ran = run(tmp_path, "vidcap", "caption", video, "--checkpoint", "lab/chat", env=environment)
    from_a_folder = pretrained_system({"checkpoint": tiny_chat_model("Qwen3-VL")})
    assert texts_of(from_a_folder, [Clip(path=video)])[0] in ran.text


@pytest.mark.gpu
@pytest.mark.real_gpu
@needs_gpu
@pytest.mark.parametrize("family", FAMILIES)
def test_a_gpu_agrees_with_the_cpu(family, monkeypatch):
    """Half precision may choose other words, so the first word's probability is compared."""
    expected, exact = texts_of(system_of(family)), system_of(family, max_words=1).rank(CLIPS)
    monkeypatch.setenv("VIDCAP_DEVICES", "cuda:0")
    assert texts_of(system_of(family)) == expected
    half = system_of(family, precision="auto", max_words=1)
    assert (half.model.dtype.itemsize, half.model.device.type) == (2, "cuda")
    scores = [ranking[0].score for ranking in half.rank(CLIPS)]
    assert scores == pytest.approx([ranking[0].score for ranking in exact], abs=0.25)


@pytest.mark.gpu
@pytest.mark.real_gpu
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="fewer than two GPUs")
def test_a_model_that_is_spread_gives_the_same_answers(monkeypatch):
    expected = texts_of(system_of("Qwen3-VL"))
    monkeypatch.setenv("VIDCAP_DEVICES", "cuda:0,cuda:1")
    monkeypatch.setattr(generating, "_SHARE_FOR_WEIGHTS", 0)
    system = system_of("Qwen3-VL")
    assert system.uses_every_device
    assert texts_of(system) == expected
