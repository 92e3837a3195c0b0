"""The manual's plugin, and one that learns, in the pipeline and on new videos."""

import json
import shutil
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest

import vidcap
from support.docs import python_example
from support.lab import FLOW, Lab
from vidcap.config.params import load_params, parse_params
from vidcap.planning.prepare import prepare
from vidcap.steps.decode import decode
from vidcap.steps.inputs import write_inputs
from vidcap.steps.train import train

COUNTING = """

class Counting(Brightness):
    batch_size = 1

    class Settings(vidcap.System.Settings):
        word: str = "light"

    def caption(self, clips):
        from pathlib import Path

        calls = Path("calls.txt")
        if Path("die").exists() and len(calls.read_text().split()) == 2:
            raise KeyboardInterrupt
        texts = super().caption(clips)
        calls.write_text(calls.read_text() + f"{clips[0].id}\\n")
        return [text.replace("brightness", self.settings.word) for text in texts]


class Copying(vidcap.System):
    reads_video = False

    def fit(self, clips):
        (self.folder / "said.txt").write_text(next(iter(clips)).captions[0])

    def setup(self):
        self.said = (self.folder / "said.txt").read_text()

    def caption(self, clips):
        return [f"{self.said} {len(clip.features['moves'])} times" for clip in clips]


class Forgetful(vidcap.System):
    def caption(self, clips):
        return "one text for all"


class Mute(vidcap.System):
    pass
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    lab = Lab.create(tmp_path / "lab", videos=10)
    plugin = python_example("models.md", "class Brightness") + COUNTING
    (lab.folder / "my_systems.py").write_text(plugin)
    (lab.folder / "calls.txt").touch()
    lab.set("features", {})
    monkeypatch.chdir(lab.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield lab
    sys.modules.pop("my_systems", None)


def brightness(path, **span):
    return f"brightness {vidcap.read_frames(path, 2, **span).pixels.mean():.0f}"


def use_plugin(lab, body, **row):
    """The row `one` gets a subclass of the manual's plugin, with this body."""
    with Path("my_systems.py").open("a") as file:
        file.write(f"\nimport numpy as np\nclass Own(Brightness):\n{indent(dedent(body), '    ')}")
    lab.set("experiments", {"one": {"model": "my_systems:Own", **row}})


def decoded(name):
    prepare(load_params(Path("params.yaml")))
    for stage in (write_inputs, train, decode):
        stage(name)
    predictions = json.loads(Path(f"data/predictions/{name}/predictions.json").read_text())
    return predictions["captions"]["pretrained"]


def test_plugins_run_in_the_pipeline_and_on_new_videos(lab):
    lab.set("features", {"moves": FLOW})
    copying = {"model": "my_systems:Copying", "streams": ["moves"]}
    lab.set("experiments", {"bright": {"model": "my_systems:Brightness"}, "copying": copying})
    lab.run("vidcap", "check")
    lab.run("dvc", "repro")
    video = lab.root / "clip4.mp4"
    assert brightness(video) in Path("results/bright/captions/pretrained.json").read_text()
    assert vidcap.Captioner.load("models/copying").caption(video) == "it slides up 3 times"

    captioner = vidcap.Captioner.load("models/bright")
    assert captioner.caption(video) == brightness(video)
    assert captioner.caption(vidcap.read_frames(video, 2)) == brightness(video)
    (cue,) = captioner.caption_spans(video, [(0.2, 0.7)])
    assert cue.captions[0].text == brightness(video, start=0.2, end=0.7)
    assert [cue.captions[0].text for cue in captioner.events(video)] == [brightness(video)]

    (lab.root / "broken.mp4").write_text("no video")
    command = ["vidcap", "caption", lab.root, "--model", "models/bright", "--out", "all.jsonl"]
    assert "1 of 11 videos cannot be used" in lab.run(*command, fails=True).text
    records = [json.loads(line) for line in Path("all.jsonl").read_text().splitlines()]
    assert all(record["caption"] == brightness(record["file_name"]) for record in records[1:])


def test_a_killed_decode_goes_on_and_a_new_clip_costs_one_caption(lab):
    def calls():
        return Path("calls.txt").read_text().split()

    lab.set("experiments", {"one": {"model": "my_systems:Counting"}})
    Path("die").touch()
    with pytest.raises(KeyboardInterrupt):
        decoded("one")
    Path("die").unlink()
    assert sorted(decoded("one")) == sorted(calls()) == ["clip3", "clip4", "clip8", "clip9"]
    lab.add([14])
    assert len(decoded("one")) == 5 and calls()[4:] == ["clip14"]
    lab.set("experiments.one.word", "glow")
    assert all(text.startswith("glow") for text in decoded("one").values())


def test_a_broken_video_stops_a_row_that_reads_videos_unless_it_is_skipped(lab):
    lab.set("experiments", {"one": {"model": "my_systems:Brightness"}})
    (lab.root / "clip9.mp4").write_text("no video")
    with pytest.raises(vidcap.VidcapError, match=r"1 of 4 clips got no caption:\s+.*clip9"):
        decoded("one")
    lab.set("extract.on_error", "skip")
    assert set(decoded("one")) == {"clip3", "clip4", "clip8"}


def test_a_plugins_mistakes_are_named(lab):
    def parsed(**row):
        dataset = {"format": "demo", "root": "data"}
        return parse_params({"dataset": dataset, "experiments": {"one": row}})

    with pytest.raises(vidcap.VidcapError, match=r"unknown key 'wrod'\. Did you mean 'word'"):
        parsed(model="my_systems:Counting", wrod="x")
    with pytest.raises(vidcap.VidcapError, match=r"needs a method caption\(self, clips\)"):
        parsed(model="my_systems:Mute")
    lab.set("experiments", {"one": {"model": "my_systems:Forgetful"}})
    with pytest.raises(vidcap.VidcapError, match="a list with a text for each clip"):
        decoded("one")


def test_asking_what_a_plugin_needs_loads_no_torch(lab):
    lab.set("experiments", {"one": {"model": "my_systems:Brightness"}})
    without_torch = "import sys, runpy; sys.modules['torch'] = None; "
    lab.run("python", "-c", without_torch + "runpy.run_path('stages/prepare.py', None, '__main__')")


def test_captions_may_be_numpys_strings(lab):
    use_plugin(lab, "def caption(self, clips): return np.array(['a dog'] * len(clips))")
    assert set(decoded("one").values()) == {"a dog"}


def test_a_readme_that_fit_writes_is_no_damage(lab):
    use_plugin(lab, "def fit(self, clips): (self.folder / 'README.md').write_text('adapters')")
    assert decoded("one") == decoded("one")


def test_the_names_of_fitted_files_decide_captions_too(lab):
    body = """
        def fit(self, clips): (self.folder / f"{next(clips).captions[0]}.label").touch()
        def caption(self, clips): return [next(self.folder.glob("*.label")).stem] * len(clips)
    """
    use_plugin(lab, body)
    assert set(decoded("one").values()) == {"it slides up"}
    lab.edit_captions("slides", "glides")
    shutil.rmtree("data/trained/one")  # as DVC does
    assert set(decoded("one").values()) == {"it glides up"}


def test_a_missing_module_is_named(lab):
    lab.set("experiments", {"one": {"model": "my_systems:Brightness"}})
    decoded("one")
    Path("my_systems.py").unlink()
    del sys.modules["my_systems"]
    for use in (lambda: vidcap.Captioner.load("models/one"), lambda: decoded("one")):
        with pytest.raises(vidcap.VidcapError, match="no module 'my_systems'"):
            use()


def test_a_broken_training_video_is_named(lab):
    use_plugin(lab, "def fit(self, clips): [clip.frames(1) for clip in clips]")
    (lab.root / "clip1.mp4").write_text("no video")
    with pytest.raises(vidcap.VidcapError, match=r"clip1\.mp4: it is not a video"):
        decoded("one")


def test_a_shuffled_stream_keeps_in_step_with_the_others(lab):
    lab.add([14], frames=40)
    timed = {"backbone": "flow", "fps": 4, "size": 32}
    lab.set("features", {"a": timed, "b": timed})
    body = """
        def caption(self, clips):
            return [str(np.hstack([*clip.features.values()]).shape) for clip in clips]
    """
    use_plugin(lab, body, streams=["a", "b"])
    lab.extract()
    captions = decoded("one")
    assert captions["clip14"] != captions["clip4"]
    tested = {id: captions[id] for id in ("clip4", "clip9", "clip14")}
    predictions = json.loads(Path("data/predictions/one/predictions.json").read_text())
    assert predictions["shuffled"]["pretrained"] == {"a": tested, "b": tested}


def test_a_program_that_runs_through_an_edit_leaves_no_stale_caption(lab):
    lab.set("experiments", {"one": {"model": "my_systems:Brightness"}})
    decoded("one")
    code, video = Path("my_systems.py"), lab.root / "clip0.mp4"
    code.write_text(code.read_text().replace('f"brightness', 'f"glow'))
    assert vidcap.Captioner.load("models/one").caption(video).startswith("brightness")
    del sys.modules["my_systems"]  # as in a new program
    assert vidcap.Captioner.load("models/one").caption(video).startswith("glow")


def test_a_renamed_stream_is_captioned_again(lab):
    use_plugin(lab, "def caption(self, clips): return [min(clip.features) for clip in clips]")
    for name in ("moves", "motion"):
        lab.set("features", {name: FLOW})
        lab.set("experiments.one.streams", [name])
        lab.extract()
        assert set(decoded("one").values()) == {name}


def test_a_fitted_plugins_card_says_that_it_may_hold_captions(lab):
    use_plugin(lab, "def fit(self, clips): pass")
    decoded("one")
    card = Path("models/one/README.md").read_text()
    assert "may hold the training captions" in card and "vocabulary" not in card
