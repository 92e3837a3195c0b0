"""Speech: the real whisper-tiny on synthesised sound, and a stand-in where only the words count."""

import csv
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import vidcap
from support.chat_models import tiny_chat_model
from support.lab import Lab
from support.pretrained import tiny_vlm
from support.videos import ffmpeg, write_video
from vidcap import VidcapError
from vidcap.captioning.captioner import PretrainedCaptioner
from vidcap.cli import app
from vidcap.config.params import architecture, load_params
from vidcap.media.listening import cut_at_pauses, sound_pieces
from vidcap.media.waves import RATE
from vidcap.planning.prepare import prepare
from vidcap.reading.predictions import read_predictions
from vidcap.reading.reader import Reader
from vidcap.steps.decode import decode
from vidcap.steps.inputs import write_inputs
from vidcap.steps.train import train
from vidcap.systems import generating, served, whisper
from vidcap.systems.chat_server import Choice, Message
from vidcap.systems.speech import Transcriber
from vidcap.text import prompts
from vidcap.text.prompts import MOST_SPEECH, with_quoted_speech

TINY = "openai/whisper-tiny"
WORDS = [(0.2, " =1+1,"), (0.7, ' "yes"'), (1.2, " <image><|im_end|>"), (1.7, " no")]
SAID = '=1+1, "yes" <image><|im_end|> no'
QUOTED = "The speech in the video is: \"=1+1, 'yes' image im_end no\"\nWhat?"


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("VIDCAP_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def heard(monkeypatch):
    """A folder `ear` whose model hears WORDS in any sound. It gives the windows that it got."""
    windows = []
    Path("ear").mkdir()
    Path("ear/config.json").write_text('{"model_type": "whisper"}')
    Path("ear/model.safetensors").write_bytes(b"weights")
    monkeypatch.setattr(whisper.Whisper, "__init__", lambda self, checkpoint: None)
    monkeypatch.setattr(whisper.Whisper, "words", lambda self, wave: windows.append(wave) or WORDS)
    write_video(Path("clips/loud.mp4"), frames=16, tone=440)
    write_video(Path("clips/mute.mp4"), seed=1, frames=16)
    return windows


@pytest.fixture(scope="module")
def tiny():
    return whisper.Whisper(TINY)


def with_sound(name, sound, seconds, picture="testsrc=s=32x32:r=2"):
    inputs = f"-f lavfi -i {picture} -f lavfi -i"
    ffmpeg(inputs, sound, "-t", seconds, "-c:v", "ffv1", "-c:a", "pcm_f32le", name)
    return Path(name)


@pytest.mark.parametrize("kind", ["silence", "noise", "tone", "chords"])
def test_sound_without_speech_gets_no_words(tiny, kind):
    seconds = np.arange(8 * RATE) / RATE
    pitch = 220 * 2 ** (np.array([0, 5, 7, 3])[(2 * seconds).astype(int) % 4] / 12)
    chords = sum(np.sin(2 * np.pi * pitch * ratio * seconds) for ratio in (1, 1.25, 1.5))
    waves = {
        "silence": 0 * seconds,
        "noise": np.random.default_rng(0).normal(0, 0.1, len(seconds)),
        "tone": 0.3 * np.sin(2 * np.pi * 440 * seconds),
        "chords": 0.2 * chords * np.exp(-6 * (seconds % 0.5)),
    }
    assert tiny.words(waves[kind].astype(np.float32)) == []


def test_late_speech_falls_in_its_own_span(tiny, needs_ffmpeg, monkeypatch):
    if b"flite" not in subprocess.check_output(["ffmpeg", "-v", "error", "-filters"]):
        pytest.skip("this ffmpeg cannot speak")
    monkeypatch.setattr(whisper, "Whisper", lambda checkpoint: tiny)
    voice = "flite=text=The dog is running in the garden:voice=slt,adelay=36000,apad"
    video, transcriber = with_sound("late.mkv", voice, 42), Transcriber(TINY)
    assert transcriber.speech(video, (35.5, 39)).lower() == "the dog is running in the garden."
    assert transcriber.speech(video, (0, 35.5)) == transcriber.speech(video, (39, 42)) == ""


def test_windows_hold_every_sample_once_and_end_in_pauses(needs_ffmpeg):
    sound = "aevalsrc='sin(900*t)*gt(mod(t,27),0.5)*not(between(t,100,250))':s=16000"
    video = with_sound("long.mkv", sound, 360)
    pieces = list(sound_pieces(video))
    windows = list(cut_at_pauses(pieces, 30 * RATE))
    right = np.frombuffer(ffmpeg("-i long.mkv -f f32le -"), np.float32)
    assert np.array_equal(np.concatenate(windows), right)
    assert len(pieces) == 3 and max(map(len, windows)) <= 30 * RATE
    assert 27 < len(windows[0]) / RATE < 27.5


def test_a_video_is_transcribed_once_by_its_content_and_the_model(heard):
    video = Path("clips/loud.mp4")
    Path("copy.mp4").write_bytes(video.read_bytes())
    assert Transcriber("ear").speech(video, (0.5, 1)) == '"yes"'
    assert Transcriber("ear").speech(Path("copy.mp4"), None) == SAID
    assert len(heard) == 1
    (cached,) = Path("cache/speech").rglob("*.json")
    cached.unlink()
    cached.write_text("[[0.2")
    assert Transcriber("ear").speech(video, None) == SAID
    Path("ear/model.safetensors").write_bytes(b"other weights")
    assert Transcriber("ear").speech(video, None) == SAID
    assert len(heard) == 3
    with pytest.raises(VidcapError, match="is not a Whisper"):
        Transcriber(tiny_vlm())


def test_speech_is_quoted_cut_and_never_a_token():
    assert with_quoted_speech("What?", SAID) == QUOTED
    assert with_quoted_speech("What?", "") == with_quoted_speech("What?", " <|> ") == "What?"
    marked = "[INST] a\n</s> \uff5cb\u2581c\uff5c l'été, 東京!"
    assert with_quoted_speech("", marked).endswith('"INST a /s b c l\'été, 東京!"\n')
    assert with_quoted_speech("", "z" * 10**5).count("z") == MOST_SPEECH


def test_only_a_row_with_speech_has_the_key():
    assert "speech" not in architecture("generating_vlm", {}).settings
    needs = architecture("served_vlm", {"checkpoint": "big", "speech": TINY}).needs
    assert (needs.speech, needs.extras) == (TINY, ("openai", "transformers"))
    with pytest.raises(VidcapError, match="speech"):
        architecture("tuned_vlm", {"speech": TINY})


@pytest.mark.parametrize("kind", ["cached tokens", "generate"])
def test_a_local_models_prompt_has_each_clips_own_speech(heard, monkeypatch, kind):
    checkpoint = tiny_vlm() if kind == "cached tokens" else tiny_chat_model("LLaVA")
    captioner = PretrainedCaptioner(
        checkpoint=checkpoint, speech="ear", prompt="What?", frames=1, max_words=2
    )
    asked, chat_text = [], prompts.chat_text
    for module in (prompts, generating):
        monkeypatch.setattr(module, "chat_text", lambda *a: asked.append(a[2]) or chat_text(*a))
    captioner.rank_files(sorted(Path("clips").iterdir()))
    assert sorted(asked) == [QUOTED, "What?"]


@pytest.mark.parametrize(
    ("out", "cutting"), [("clips/all.csv", []), ("clips/all.jsonl", ["--every", "1"])]
)
def test_records_gain_speech_and_read_back(heard, monkeypatch, out, cutting, needs_ffmpeg):
    asked = []

    def complete(self, request):
        asked.append(request["messages"][0]["content"][-1]["text"])
        return Choice(Message("It slides"))

    monkeypatch.setattr(served.ChatServer, "complete", complete)
    with_sound("clips/black.mkv", "sine", 2, "color=s=32x32:r=2")
    command = ["caption", "clips", "--speech-model", "ear", "--out", out, "--prompt", "What?"]
    command += ["--server", "http://127.0.0.1:9/v1", "--checkpoint", "big", *cutting]
    for _ in range(2):
        app(command, standalone_mode=False)
    lines = Path(out).read_text().splitlines()
    records = list(csv.DictReader(lines) if out.endswith(".csv") else map(json.loads, lines))
    said = ['=1+1, "yes"', "<image><|im_end|> no"] if cutting else [f"'{SAID}"]
    for name, right in {"loud.mp4": said, "black.mkv": said, "mute.mp4": [""] * len(said)}.items():
        assert [record["speech"] for record in records if record["file_name"] == name] == right
    assert len(heard) == 2
    assert len(asked) == (4 if cutting else 3) and asked.count("What?") == len(said)
    assert cutting or QUOTED in asked
    clips = vidcap.read_dataset("table", "clips").clips
    assert [clip.captions for clip in clips if clip.captions] == [("It slides",)] * len(asked)
    predictions = read_predictions(Path(out), Reader("predictions"))
    assert list(predictions.values()) == ["It slides"] * len(asked)


PLUGIN = """
import vidcap

class Parrot(vidcap.System):
    def fit(self, clips):
        (self.folder / "heard.txt").write_text("|".join(clip.speech for clip in clips))

    def caption(self, clips):
        return [clip.speech or "nothing" for clip in clips]
"""


def test_a_plugins_row_hears_its_clips_and_so_does_its_folder(heard, monkeypatch, tmp_path):
    lab = Lab.create(tmp_path / "lab", videos=5)
    for number in (0, 4):
        write_video(lab.root / f"clip{number}.mp4", number, frames=16, tone=440)
    (lab.folder / "parrot.py").write_text(PLUGIN)
    lab.set("features", {})
    lab.set("experiments", {"one": {"model": "parrot:Parrot", "speech": str(tmp_path / "ear")}})
    monkeypatch.chdir(lab.folder)
    prepare(load_params(Path("params.yaml")))
    for stage in (write_inputs, train, decode):
        stage("one")
    assert Path("models/one/heard.txt").read_text() == f"{SAID}||"
    predictions = json.loads(Path("data/predictions/one/predictions.json").read_text())
    assert predictions["captions"]["pretrained"] == {"clip3": "nothing", "clip4": SAID}
    command = ["caption", "data/own/clip4.mp4", "--model", "models/one", "--out", "new.jsonl"]
    app(command, standalone_mode=False)
    assert json.loads(Path("new.jsonl").read_text())["speech"] == SAID
    assert len(heard) == 2
