"""Checkpoints are read at one commit, against a stand-in hub whose main branch moves."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from safetensors.torch import load_file, save_file

from support.lab import Lab, run
from support.pretrained import tiny_image_text, tiny_language_model
from support.servers import Hub
from vidcap import VidcapError
from vidcap.backbones.pretrained import identity, pinned
from vidcap.backbones.resolve import with_commit
from vidcap.backbones.weights import commit_of, hub_source
from vidcap.catalog.backbones import COMMITS
from vidcap.catalog.models import LanguageModelSettings
from vidcap.catalog.settings import PromptSettings
from vidcap.config.sections import Feature
from vidcap.planning.fingerprint import PACKAGE
from vidcap.systems.pretrained import DEFAULT_CAPTIONER
from vidcap.text.glove import GLOVE

FIRST, SECOND = "a" * 40, "b" * 40

# The stages in one process, since importing transformers takes longer than they do.
STAGES = """
from pathlib import Path
from vidcap.config.params import load_params
from vidcap.steps.inputs import write_inputs
from vidcap.steps.train import train
from vidcap.steps.extract import make_store
from vidcap.planning.prepare import prepare

prepare(load_params(Path("params.yaml")))
make_store("frames")
write_inputs("one")
train("one")
"""
CAPTION = """
import vidcap
from vidcap.backbones.resolve import recover
from vidcap.extraction.caption_embeddings import TextEncoder
from vidcap.store.cache import WorkCache
from pathlib import Path
from tempfile import mkdtemp

captioner = vidcap.Captioner.load("models/one")
empty_cache = WorkCache(Path(mkdtemp(dir=".")))
encoder = TextEncoder(recover(captioner.system.recipes["frames"], []), empty_cache)
print(captioner.best("data/own/clip4.mp4"), encoder.embed(["a dog runs"]).tolist())
"""


def swap_two_tokens(folder):
    path = Path(folder, "tokenizer.json")
    tokenizer = json.loads(path.read_text())
    ids = tokenizer["model"]["vocab"]
    ids["a"], ids["o"] = ids["o"], ids["a"]
    path.write_text(json.dumps(tokenizer))


def publish(hub, commit):
    """The second commit has other weights, and another tokenizer."""
    for name, source in (("lab/eyes", tiny_image_text()), ("lab/words", tiny_language_model())):
        folder = shutil.copytree(source, hub.publish(name, commit), dirs_exist_ok=True)
        if commit == SECOND:
            weights = folder / "model.safetensors"
            save_file({key: -2 * each for key, each in load_file(weights).items()}, weights)
            swap_two_tokens(folder)


def test_an_upstream_change_reaches_no_workspace_and_no_model_folder(tmp_path):
    hub, lab = Hub(tmp_path), Lab.create(tmp_path / "lab", 5)
    lab.set("features", {"frames": {"backbone": "hf:lab/eyes", "frames": 2, "precision": "fp32"}})
    model = {"model": "language_model", "checkpoint": "lab/words", "streams": ["frames"]}
    lab.set("experiments.one", model | {"train": {"epochs": 1}, "decode": {"max_words": 4}})

    def plans():
        return {path: path.read_text() for path in lab.folder.glob("data/prepared/plan/*/*")}

    publish(hub, FIRST)
    with hub.serving() as machine:
        said, planned = lab.run(sys.executable, "-c", STAGES + CAPTION, **machine).out, plans()
        card = json.loads((lab.folder / "models/one/model.json").read_text())
        assert card["model"]["settings"]["checkpoint"] == f"lab/words@{FIRST}"
        assert card["streams"]["frames"]["recipe"]["commit"] == FIRST

        publish(hub, SECOND)
        machine["HF_HOME"] = tmp_path / "a colleague's"
        shutil.rmtree(lab.folder / ".vidcap")
        prepare = STAGES.partition('make_store("')[0]
        assert lab.run(sys.executable, "-c", prepare + CAPTION, **machine).out == said
        assert plans() == planned
    assert lab.run(sys.executable, "-c", CAPTION, **machine).out == said  # with the hub gone


def test_a_name_keeps_its_commit_on_a_machine_with_the_hub_gone(tmp_path):
    hub = Hub(tmp_path)
    (hub.publish("lab/words", FIRST) / "model.safetensors").touch()
    program = "from vidcap.backbones.pretrained import identity; print(identity('lab/words'))"
    with hub.serving() as machine:
        first = run(".", sys.executable, "-c", program, env=machine).out
    assert first == run(".", sys.executable, "-c", program, env=machine).out
    assert first == f"lab/words@{FIRST}\n"


def test_a_stated_commit_comes_before_the_catalogs_and_that_before_a_recorded_one():
    gpt2 = LanguageModelSettings().checkpoint
    assert pinned(f"{gpt2}@{FIRST}", f"{gpt2}@{SECOND}") == f"{gpt2}@{FIRST}"
    assert pinned(gpt2, f"{gpt2}@{SECOND}") == f"{gpt2}@{COMMITS[gpt2]}"
    assert with_commit(Feature(backbone="vgg16", commit=FIRST), SECOND).commit == FIRST
    with pytest.raises(VidcapError, match="a commit's 40 digits"):
        pinned(f"{gpt2}@main")


def test_everything_that_vidcap_itself_names_is_pinned():
    presets = [*PACKAGE.glob("config/presets/*.yaml"), PACKAGE.parents[1] / "params.yaml"]
    checkpoints = {LanguageModelSettings().checkpoint, PromptSettings().checkpoint}
    checkpoints.add(DEFAULT_CAPTIONER["checkpoint"])
    for params in (yaml.safe_load(path.read_text()) for path in presets):
        checkpoints |= {each.get("checkpoint") for each in params["experiments"].values()} - {None}
        for backbone in (feature["backbone"] for feature in params["features"].values()):
            if backbone.startswith("hf:") or "." in backbone:
                checkpoints.add(backbone[3:] if ":" in backbone else f"timm/{backbone}")
    assert checkpoints <= COMMITS.keys()
    assert with_commit(Feature(backbone="vgg16")).commit == COMMITS["timm/vgg16.tv_in1k"]
    assert commit_of(GLOVE) == COMMITS["stanfordnlp/glove"]
    assert all(commit_of(hub_source(name)) == COMMITS[name] for name in checkpoints)


def test_the_model_that_the_docs_suggest_for_clipscore_is_one_that_the_presets_load():
    page = (PACKAGE.parents[1] / "docs/evaluation.md").read_text()
    suggested = set(re.findall(r'backbone: "hf:(.*?)"', page))
    assert suggested and suggested <= COMMITS.keys()


def test_a_folders_identity_covers_its_tokenizer():
    folder = shutil.copytree(tiny_language_model(), "words")
    before = identity(folder)
    swap_two_tokens(folder)
    assert identity(folder) != before
