"""Video and sound-event models, tiny and generated, against their processors and forward passes."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from support.backbones import assert_same, ours
from support.pretrained import SMALL, tiny_tokenizer
from support.videos import ffmpeg, write_video
from vidcap import FeatureStore, VidcapError
from vidcap.backbones.resolve import recover, resolve
from vidcap.cli.features import extract
from vidcap.config.sections import Feature
from vidcap.extraction.caption_embeddings import TextEncoder
from vidcap.extraction.extractor import Extractor, Video
from vidcap.inspection.search import Search
from vidcap.media.jobs import FrameRequest, RateRequest
from vidcap.media.sampling import Selection

LOCAL = {"backbone": "hf:lab/tiny", "weights": "local"}
TEXT = SMALL | {"vocab_size": 300, "max_position_embeddings": 24, "eos_token_id": 2}
VISION = SMALL | {"image_size": 48, "num_frames": 4, "initializer_range": 0.1}
CROP = {"size": {"shortest_edge": 60}, "crop_size": {"height": 48, "width": 48}}
CAPTIONS = ["a dog", "The man is singing on a mat", "a cat sits " * 20]


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def save(model, *others):
    """With norms that do something, as trained ones do."""
    for module in model.modules():
        if isinstance(module, torch.nn.LayerNorm):
            module.weight.uniform_(0.5, 1.5)
            module.bias.normal_(0, 0.3)
    for part in (model.eval(), *others):
        part.save_pretrained("local")


def video_model(name, **options):
    family = name.partition("For")[0].removesuffix("Model")
    settings = VISION | options
    if family == "VideoMAE":
        settings |= {f"decoder_{key}": value for key, value in SMALL.items()}
        processor = transformers.VideoMAEImageProcessor(image_mean=[0.2, 0.4, 0.6], **CROP)
    elif family == "VJEPA2":
        settings |= {f"pred_{key}": value for key, value in SMALL.items()}
        settings |= {"crop_size": 48, "frames_per_clip": 4, "num_pooler_layers": 1}
        processor = transformers.VJEPA2VideoProcessor(crop_size=48)
    elif family == "Vivit":
        processor = transformers.VivitImageProcessor(**CROP)
    else:
        processor = transformers.TimesformerVideoProcessor(**CROP)
    model = getattr(transformers, name)(getattr(transformers, f"{family}Config")(**settings))
    save(model, processor)
    return model, processor


def window_of(clip, processor):
    """Four frames around the middle one, at half of the clip's 8 a second."""
    (pixels,) = processor(list(clip[1][5:12:2]), return_tensors="pt").values()
    return pixels


def as_map(patches, layout="b t y x d"):
    sizes = [{"b": 1, "t": -1, "y": 3, "x": 3, "d": 32}[axis] for axis in layout.split()]
    times = sizes[layout.split().index("t")] = patches.numel() // (9 * 32)
    return torch.einsum(f"{layout} -> b d y x", patches.reshape(sizes)) / times


@pytest.mark.parametrize(
    ("family", "class_tokens", "layout"),
    [
        ("VideoMAE", 0, "b t y x d"),
        ("VJEPA2", 0, "b t y x d"),
        ("Vivit", 1, "b t y x d"),
        ("Timesformer", 1, "b y x t d"),
    ],
)
def test_pool_is_what_a_classifier_reads(clip, family, class_tokens, layout):
    model, processor = video_model(f"{family}ForVideoClassification")
    model.classifier, pixels = torch.nn.Identity(), window_of(clip, processor)
    patches = model.base_model(pixels).last_hidden_state[:, class_tokens:]
    right = [model(pixels).logits, as_map(patches, layout)]
    assert_same(ours(clip, ["pool", "map"], grid=3, window_fps=4, **LOCAL), right, within=0.01)


@pytest.mark.parametrize("name", ["VideoMAEForPreTraining", "VJEPA2Model"])
def test_a_model_without_a_head_gives_the_mean_of_all_its_tokens(clip, name):
    model, processor = video_model(name, use_mean_pooling=False)
    right = model.base_model(window_of(clip, processor)).last_hidden_state.mean(1)
    assert_same(ours(clip, ["pool"], window_fps=4, **LOCAL), [right], within=0.01)


def test_a_final_norm_that_would_be_untrained_is_an_error(clip):
    video_model("VideoMAEForVideoClassification")
    tensors = load_file("local/model.safetensors")
    del tensors["fc_norm.weight"]
    save_file(tensors, "local/model.safetensors", {"format": "pt"})
    with pytest.raises(VidcapError, match=r"lacks .*fc_norm.*layer: map does not need"):
        ours(clip, ["pool"], **LOCAL)


def test_the_rate_and_the_processor_are_part_of_the_recipe():
    video_model("VJEPA2Model")
    recipe = resolve(Feature(**LOCAL)).recipe
    assert (recipe.preprocess.window, recipe.preprocess.window_fps) == (4, 4)
    faster = resolve(Feature(window_fps=12, **LOCAL)).recipe
    assert faster.key != recipe.key
    assert recover(faster, [Path("local")]).recipe == faster
    transformers.VJEPA2VideoProcessor(crop_size=48, image_mean=[0.0] * 3).save_pretrained("local")
    assert resolve(Feature(**LOCAL)).recipe.preprocess.mean == (0, 0, 0)
    with pytest.raises(VidcapError, match="frames of 48 pixels: leave out size"):
        resolve(Feature(size=96, **LOCAL))


@pytest.mark.parametrize("backbone", ["vgg16", "flow", "mfcc"])
def test_only_a_video_network_has_a_rate(backbone):
    with pytest.raises(VidcapError, match="window_fps is for video networks"):
        resolve(Feature(backbone=backbone, window_fps=4))


def frames_of(request, seconds):
    selection = Selection(request, seconds, round(seconds[-1]))
    return selection.frames[selection.windows[selection.samples[0].window_numbers]]


@pytest.mark.parametrize(("rate", "step"), [(15, 2), (29.97, 4), (30, 4), (60, 8)])
def test_a_window_covers_the_same_time_at_any_frame_rate(rate, step):
    seconds = (np.arange(round(10 * rate)) / rate).round(3)  # as Matroska keeps them
    windows = frames_of(FrameRequest((25,), window=16, window_fps=7.5), seconds)
    assert set(np.diff(windows).ravel()) == {step}
    assert (windows[0, 0], windows[-1, -1]) == (0, len(seconds) - 1)
    assert seconds[windows[12]].mean() == pytest.approx(5, abs=1 / rate)


def test_a_window_stays_in_its_span_but_crosses_the_pieces_of_a_file():
    seconds = np.arange(330) / 10
    short = FrameRequest((1,), window=4, span=(1, 1.7), window_fps=1)
    assert frames_of(short, seconds).tolist() == [[10, 12, 14, 16]]
    by_time = RateRequest(1, FrameRequest((1,), window=16, window_fps=5))
    in_pieces = np.concatenate([frames_of(piece, seconds) for piece in by_time.pieces(33)])
    assert np.array_equal(in_pieces, frames_of(by_time.piece(None, 33), seconds))


def assert_embeds_text(model, tokenizer, longest):
    """Each caption alone, so that no padding can have changed the right answer."""
    right = []
    for caption in CAPTIONS:
        text = caption if model.config.model_type == "clap" else caption.lower()
        ids = tokenizer(text, truncation=True, max_length=longest, return_tensors="pt").input_ids
        right.append(torch.nn.functional.normalize(model.get_text_features(ids).pooler_output)[0])
    encoder = TextEncoder(resolve(Feature(precision="fp32", **LOCAL)))
    np.testing.assert_allclose(encoder.embed(CAPTIONS), torch.stack(right), atol=1e-3)
    return right


def test_x_clip(clip):
    integration = {f"mit_{key}": value for key, value in SMALL.items()} | {"mit_hidden_size": 16}
    config = transformers.XCLIPConfig(
        text_config=TEXT, vision_config=VISION | integration | {"patch_size": 16}, projection_dim=16
    )
    model, processor = transformers.XCLIPModel(config), transformers.VideoMAEImageProcessor(**CROP)
    save(model, transformers.XCLIPProcessor(processor, tokenizer := tiny_tokenizer()))
    output = model.get_video_features(window_of(clip, processor))
    right = [output.pooler_output, as_map(output.last_hidden_state[:, 1:])]
    assert_same(ours(clip, ["pool", "map"], grid=3, window_fps=4, **LOCAL), right, within=0.01)
    query = assert_embeds_text(model, tokenizer, 24)[0]

    extract([clip[0]], out=Path("store"), frames=1, window_fps=4, precision="fp32", **LOCAL)
    (hit,) = Search(Path("store")).by_text(CAPTIONS[0], 1, [Path("local")])
    assert hit.score == pytest.approx(torch.cosine_similarity(query, right[0]).item(), abs=0.01)


def with_sweep(folder, rate, seconds):
    """A silent video, the same with a rising tone, and that tone's samples."""
    silent, loud = write_video(folder / "silent.mp4", 0, 8 * seconds), folder / "loud.mkv"
    sweep = f"aevalsrc=sin({rate / seconds}*t*t):s={rate}:d={seconds}"
    ffmpeg("", "-i", silent, "-f", "lavfi", "-i", sweep, "-c:v", "copy", "-c:a", "pcm_f32le", loud)
    return silent, loud, np.frombuffer(ffmpeg("-i", loud, "-f", "f32le", "-"), np.float32)


def heard(encode, processor, wave, ranges):
    rate, rows = processor.sampling_rate, []
    for start, end in ranges:
        part = wave[round(start * rate) : round(end * rate)].copy()
        rows.append(
            encode(**processor(part, sampling_rate=rate, return_tensors="pt")).pooler_output
        )
    return torch.cat(rows)


def test_ast_hears_the_sound_around_each_time(tmp_path, needs_ffmpeg):
    sizes = {"max_length": 198, "num_mel_bins": 32}  # 1.995 seconds
    config = transformers.ASTConfig(initializer_range=0.2, **SMALL, **sizes)
    model = transformers.ASTForAudioClassification(config)
    save(model, processor := transformers.ASTFeatureExtractor(**sizes))
    silent, loud, wave = with_sweep(tmp_path, 16_000, 3)
    ranges = {
        1: [(0.5025, 2.4975)],
        2: [(0, 1.5), (1.5, 3)],
        6: [(0, 1), (0.25, 1.25), (0.75, 1.75), (1.25, 2.25), (1.75, 2.75), (2, 3)],
    }
    features = [resolve(Feature(frames=count, **LOCAL)) for count in ranges]
    videos = [Video("loud", loud), Video("silent", silent)]
    by_name = {clip.video.name: clip.features for clip in Extractor(features).run(videos, 1)}
    for rows, (count, its_ranges) in zip(by_name["loud"], ranges.items(), strict=True):
        right = heard(model.base_model, processor, wave, its_ranges)
        np.testing.assert_allclose(rows.values, right, atol=0.005)
        np.testing.assert_allclose(rows.seconds, (np.arange(count) + 0.5) * 3 / count)
    assert [rows.values.shape for rows in by_name["silent"]] == [(0, 32)] * 3


@pytest.mark.parametrize("truncation", ["rand_trunc", "fusion"])
def test_clap_hears_48_khz_and_is_searched_by_text(tmp_path, needs_ffmpeg, truncation):
    audio = {
        "patch_embeds_hidden_size": 8,
        "hidden_size": 64,
        "depths": [1] * 4,
        "num_attention_heads": [1] * 4,
        "enable_fusion": truncation == "fusion",
    }
    text = TEXT | {"pad_token_id": 0, "initializer_factor": 10.0}
    config = transformers.ClapConfig(text_config=text, audio_config=audio, projection_dim=16)
    model, tokenizer = transformers.ClapModel(config), tiny_tokenizer()
    processor = transformers.ClapFeatureExtractor(max_length_s=2, truncation=truncation)
    save(model, processor, tokenizer)
    silent, loud, wave = with_sweep(tmp_path, 48_000, 6)
    right = heard(model.get_audio_features, processor, wave, [(0.5, 2.5), (3.5, 5.5)])
    assert (right[0] - right[1]).abs().max() > 0.01

    extract([silent, loud], out=Path("store"), frames=2, precision="fp32", **LOCAL)
    np.testing.assert_allclose(FeatureStore("store")["loud"], right, atol=1e-3)
    assert FeatureStore("store")["silent"].shape == (0, 16)
    query = assert_embeds_text(model, tokenizer, 23)[0]
    (hit,) = Search(Path("store")).by_text(CAPTIONS[0], 5, [Path("local")])
    assert (hit.clip, hit.seconds) == ("loud", [1.5, 4.5][(right @ query).argmax()])
