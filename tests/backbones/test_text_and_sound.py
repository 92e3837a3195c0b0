"""Captions and sound through tiny generated models, against transformers itself."""

import subprocess

import numpy as np
import pytest
import torch
import transformers

from support.pretrained import SMALL, image_text_feature
from support.videos import ffmpeg, write_video
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.extraction.caption_embeddings import TextEncoder
from vidcap.extraction.extractor import Extractor, Video

CAPTIONS = ["a dog runs", "The man is singing on a mat", "a dog runs"]


@pytest.mark.parametrize("kind", ["Siglip", "CLIP"])
def test_captions_are_embedded_as_the_model_was_trained_and_only_once(kind, tmp_path, capsys):
    settings = image_text_feature(kind)
    model = transformers.AutoModel.from_pretrained(settings["weights"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(settings["weights"])
    padding = {"padding": "max_length", "max_length": 24} if kind == "Siglip" else {}
    right = []
    for caption in CAPTIONS:
        ids = tokenizer(caption.lower(), return_tensors="pt", **padding).input_ids
        right.append(model.get_text_features(input_ids=ids).pooler_output.detach())
    feature = resolve(Feature(**settings))
    ours = TextEncoder(feature).embed(CAPTIONS)
    np.testing.assert_allclose(ours, torch.nn.functional.normalize(torch.cat(right)), atol=1e-3)

    again = TextEncoder(feature).embed(["a cat", *CAPTIONS])
    assert "1 embedded, 2 cached" in capsys.readouterr().err
    assert np.array_equal(again[1:], ours)

    for file in tmp_path.glob(".vidcap/cache/text/*/*"):
        file.chmod(0o644)
        file.write_bytes(file.read_bytes()[:-2] + b"xx")
    assert np.array_equal(TextEncoder(feature).embed(CAPTIONS), ours)


@pytest.mark.parametrize("kind", ["Whisper", "Wav2Vec2"])
@torch.no_grad()
def test_each_segment_gets_the_mean_of_its_own_steps(kind, tmp_path, needs_ffmpeg):
    torch.manual_seed(0)
    if kind == "Whisper":
        halves = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
        sizes = {f"{half}_{k}": v for half in ("encoder", "decoder") for k, v in halves.items()}
        model = transformers.WhisperModel(transformers.WhisperConfig(d_model=32, **sizes))
    else:
        model = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(conv_dim=[8] * 7, **SMALL))
    prepare = getattr(transformers, f"{kind}FeatureExtractor")()
    for part in (model.eval(), prepare):
        part.save_pretrained("local")
    silent, loud = write_video(tmp_path / "silent.mp4", 0, 16), tmp_path / "loud.mkv"
    sweep = "aevalsrc=sin(900*t*t):s=16000:d=2"
    ffmpeg("", "-i", silent, "-f", "lavfi", "-i", sweep, "-c:v", "copy", "-c:a", "pcm_f32le", loud)
    command = ["ffmpeg", "-v", "error", "-i", loud, "-f", "f32le", "-"]
    wave = np.frombuffer(subprocess.check_output(command), np.float32)
    inputs = prepare(wave, sampling_rate=16000, return_tensors="pt")
    encoder = model.encoder if kind == "Whisper" else model
    steps = encoder(inputs[encoder.main_input_name]).last_hidden_state[0]

    feature = resolve(Feature(backbone="hf:lab/tiny", weights="local", frames=4))
    videos = [Video("loud", loud), Video("silent", silent)]
    ours = {r.video.name: r.features[0].values for r in Extractor([feature]).run(videos, workers=1)}
    right = torch.stack([steps[at : at + 25].mean(0) for at in range(0, 100, 25)])
    np.testing.assert_allclose(ours["loud"], right, atol=0.08)
    assert ours["silent"].shape == (0, 32)
