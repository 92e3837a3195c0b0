"""Retrieval, a pretrained decoder and a video-language row in a workspace, with tiny models."""

import json
import shutil
import sys

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

import vidcap
from support.lab import TINY, Lab, run
from support.pretrained import image_text_feature, tiny_language_model, tiny_vlm
from support.videos import write_video
from vidcap.config.params import load_params
from vidcap.evaluation.results import Result
from vidcap.planning.prepare import prepare
from vidcap.steps.inputs import write_inputs
from vidcap.steps.train import train
from vidcap.systems.pretrained import pretrained_model
from vidcap.training.model_folder import ModelFolder

HELD_OUT = {3: "a secret validation caption", 4: "a secret test caption"}
SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab.create(tmp_path_factory.mktemp("few") / "lab", videos=10)
    with (lab.root / "captions.csv").open("a") as table:
        table.write(f"clip3,{HELD_OUT[3]},val\nclip4,{HELD_OUT[4]},test\n")
    lines = [
        "a dog runs",
        "the man is singing",
        *(f"{text.title()}." for text in HELD_OUT.values()),
    ]
    (lab.folder / "more.txt").write_text("\n".join(lines))
    retrieves = {"streams": ["frames"], "extra_text": "more.txt"}
    tokens = {"backbone": "hf:local/vlm", "weights": tiny_vlm(), "layer": "tokens", "frames": 1}
    lab.set("features", {"frames": image_text_feature(), "tokens": tokens})
    experiments = {
        "retrieval": {"model": "retrieval", **retrieves},
        "trained": {
            "model": "language_model",
            "checkpoint": tiny_language_model(),
            **retrieves,
            "decode": {"beam": 3, "retrieved_consensus": True},
        },
        "vlm": {"model": "vlm", "checkpoint": tiny_vlm(), "streams": ["tokens"], "max_words": 3},
        "tuned": {
            "model": "vlm",
            "checkpoint": tiny_vlm(),
            "streams": ["frames", "tokens"],
            "neighbours": 2,
            "train": {"epochs": 2, "max_words": 4},
            "decode": {"beam": 2, "consensus": 2, "retrieved_consensus": True},
        },
    }
    lab.set("experiments", experiments)
    lab.set("report.metrics", ["CIDEr", "clipscore", "RefCLIPScore"])
    lab.first_run = lab.run("dvc", "repro")
    return lab


@pytest.fixture
def copy(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(lab.folder, tmp_path / "copy"))
    return Lab(tmp_path / "copy")


def test_no_model_holds_a_validation_or_test_caption(lab):
    assert "2 captions; left out 2" in lab.first_run.text
    for name in ("retrieval", "trained"):
        folder = ModelFolder(lab.folder / "models" / name)
        held = {folder.tokenizer.to_text(row) for row in folder.model(1).memory.captions.tolist()}
        slides = {f"it slides {way}" for way in ("up", "down", "left", "right")}
        assert held == slides | {"a dog runs", "the man is singing"}


def test_the_cards_and_the_stages_say_which_folders_hold_captions(lab):
    said = "holds 6 of the training captions, and 2 of the extra text's"
    for name in ("retrieval", "trained", "vlm"):
        holds = name != "vlm"
        for parent in ("data/trained", "models"):
            lines = (lab.folder / parent / name / "README.md").read_text().splitlines()
            assert (said in lines[2]) == holds
        assert lab.first_run.text.count(f"models/{name} {said}") == 2 * holds


def test_the_table_marks_extra_text_and_possible_overlap(lab):
    table = (lab.folder / "reports/results.md").read_text()
    assert "Uses extra text" in table and "may overlap public test sets" in table
    assert "too few for" not in lab.first_run.text


@torch.no_grad()
def test_clip_scores_follow_the_papers_formulas(lab):
    result = Result.read(lab.folder / "results/trained").test
    assert "|clipscore:lab/tiny@" in result.signature
    folder = image_text_feature()["weights"]
    model = transformers.AutoModel.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    references = json.loads((lab.folder / "data/prepared/captions/test.json").read_text())

    def embedded(text):
        options = {"padding": "max_length", "max_length": 24, "truncation": True}
        ids = tokenizer(f"a photo depicts {text}", return_tensors="pt", **options).input_ids
        return model.get_text_features(input_ids=ids).pooler_output[0]

    def cosine(first, second):
        return max(0, float(torch.cosine_similarity(first, second, dim=0)))

    right = []
    for id, caption in zip(result.ids, result.runs[0].captions, strict=True):
        frames = torch.nn.functional.normalize(torch.tensor(lab.store("frames")[id]).float())
        score = 2.5 * cosine(frames.mean(0), embedded(caption))
        nearest = max(cosine(embedded(caption), embedded(text)) for text in references[id])
        right.append([score, 2 * score * nearest / (score + nearest)])
    assert np.min(right) > 0
    assert result.statistics()[0][:, -2:] == pytest.approx(np.array(right), abs=3e-3)


def test_a_model_folder_captions_a_file_without_its_extra_text(lab, copy):
    (copy.folder / "more.txt").unlink()
    weights = [image_text_feature()["weights"]]
    for name in ("retrieval", "trained", "vlm", "tuned"):
        result = Result.read(lab.folder / "results" / name).test
        captioner = vidcap.Captioner.load(f"models/{name}", weights=weights)
        videos = [lab.root / f"{id}.mp4" for id in result.ids]
        assert captioner.caption(videos) == result.runs[0].captions


def test_a_tuned_model_that_does_not_retrieve_extracts_only_its_tokens(lab, copy):
    quick = vidcap.Captioner.load("models/tuned", retrieved_consensus=False)
    assert [*quick.system.recipes] == ["tokens"]
    assert quick.caption(lab.root / "clip4.mp4")  # without the first stream's weights


def test_both_captioners_have_the_same_methods(lab):
    pretrained = vidcap.PretrainedCaptioner(checkpoint=tiny_vlm(), frames=1, max_words=3)
    video = lab.root / "clip4.mp4"
    scored = Result.read(lab.folder / "results/vlm").test.runs[0].captions[0]
    assert pretrained.caption([video]) == [pretrained.caption(video)] == [scored]
    assert pretrained.caption(vidcap.read_frames(video, 1)) == scored
    assert dir(vidcap.PretrainedCaptioner) == dir(vidcap.Captioner)
    assert len(vidcap.Captioner.load(lab.folder / "models/vlm", beam=2).best(video)) == 2


def test_a_new_clip_runs_the_vision_tower_once_and_a_new_prompt_never(copy):
    copy.add([14])
    assert "1 extracted, 10 cached" in copy.run("dvc", "repro", "extract@tokens").text
    copy.set("experiments.vlm.prompt", "Who?")
    assert "extract@tokens" not in copy.run("dvc", "repro", "inputs@vlm").stages


def test_a_tuned_folder_holds_only_adapters_that_have_learned(lab):
    tensors = load_file(lab.folder / "models/tuned/seed-1.safetensors")
    of_decoder = [name for name in tensors if name.startswith("decoder.network")]
    assert of_decoder and all(".lora_" in name and tensors[name].any() for name in of_decoder)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"train": {"epochs": 1}}, r"a feature such as tokens: .*layer: tokens, frames: 4"),
        ({"streams": ["frames"]}, "its last or only one must be"),
        ({"streams": ["tokens"], "frames": 3}, "it sees the 1 of tokens"),
        ({"streams": ["tokens"], "precision": "int8"}, "those of tokens. Set it there"),
        ({"streams": ["tokens"], "checkpoint": SMOLVLM}, "They must be one model"),
    ],
)
def test_a_stream_that_the_language_model_cannot_read_is_refused(copy, settings, cause):
    copy.set("experiments", {"one": {"model": "vlm", "checkpoint": tiny_vlm()} | settings})
    with pytest.raises(vidcap.VidcapError, match=cause):
        prepare(load_params(copy.folder / "params.yaml"))


def test_init_takes_its_settings_from_the_folder(copy, capsys):
    copy.set("experiments", {"one": {"model": "mean_pool", "streams": ["frames"], **TINY}})
    prepare(load_params(copy.folder / "params.yaml"))
    assert "6 training clips are too few for one" in capsys.readouterr().err
    write_inputs("one")
    train("one")

    copy.set("experiments.two", {"model": "mean_pool", "streams": ["frames"], "init": "models/one"})
    with pytest.raises(vidcap.VidcapError, match="Copy it elsewhere"):
        prepare(load_params(copy.folder / "params.yaml"))
    shutil.copytree("models/one", "models/from_a_colleague")
    copy.set("experiments.two.init", "models/from_a_colleague")
    prepare(load_params(copy.folder / "params.yaml"))
    write_inputs("two")
    train("two")
    assert ModelFolder("models/two").card.model.settings["hidden_size"] == TINY["hidden_size"]
    assert "trained before" in vidcap.Captioner.load("models/two").system.marks[0]


def test_caption_with_no_model(tmp_path):
    video = write_video(tmp_path / "clip.mp4", 0, 32)
    command = ["vidcap", "caption", video, "--checkpoint", tiny_vlm()]
    cues = json.loads(run(tmp_path, *command, "--every", 2, "--json").out)
    assert (cues[0]["start"], cues[-1]["end"]) == (0, 4) and all(cue["caption"] for cue in cues)
    assert "--seed needs --model" in run(tmp_path, *command, "--seed", 3, fails=True).text

    (tmp_path / "broken.mp4").write_text("no video")
    captioner = vidcap.PretrainedCaptioner(checkpoint=tiny_vlm(), frames=1, max_words=2)
    by_file, errors = captioner.rank_files([tmp_path / "broken.mp4", video])
    assert list(by_file) == [video] and "broken.mp4" in errors[0]
    with pytest.raises(vidcap.VidcapError, match="keeps for itself"):
        vidcap.PretrainedCaptioner(checkpoint=tiny_vlm(), prompt="an <image>").caption(video)


def test_only_a_caller_who_names_no_checkpoint_gets_the_default_captioner():
    def chosen(**settings):
        model = pretrained_model(settings)[0].typed_settings()
        return model.checkpoint, model.frames, model.prompt

    larger = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    assert chosen(prompt="Who?") == (larger, 2, "Who?")
    assert chosen(checkpoint=SMOLVLM) == (SMOLVLM, 4, "Describe this video in one short sentence.")


def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(vidcap.VidcapError, match=r"vidcap\[transformers\]"):
        vidcap.PretrainedCaptioner().caption(write_video(tmp_path / "clip.mp4", 0, 8))
