"""`precision: int8` against float32, with the published ResNet-18 and DINOv2."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from support.lab import run
from support.pretrained import image_text_feature
from support.videos import write_video
from vidcap import FeatureStore, VidcapError
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.extraction.extractor import Extractor, Video
from vidcap.running.int8 import calibrating
from vidcap.running.int8.pictures import picture
from vidcap.running.int8.quantising import quantised
from vidcap.running.int8.runner import Int8Runner, _pooled, graph_of
from vidcap.running.int8.sessions import products_saturate, session_of

RESNET = {"backbone": "resnet18.a1_in1k", "frames": 2}
DINO = {"backbone": "hf:facebook/dinov2-small", "frames": 2}
ON_ANOTHER_PROCESSOR = """
import sys, numpy, pathlib
from vidcap.running.int8.sessions import session_of
session = session_of(pathlib.Path("graph.onnx").read_bytes())
numpy.save("output.npy", session.run(None, {"pixels": numpy.load("pixels.npy")})[0])
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("int8")


@pytest.fixture(autouse=True)
def calibrated_once(cache, monkeypatch):
    monkeypatch.setenv("VIDCAP_CACHE", str(cache))


def cosines(first, second):
    rows = (torch.tensor(values).float().flatten(1) for values in (first, second))
    return torch.cosine_similarity(*rows)


def test_every_real_frame_keeps_its_features(real):
    features = [resolve(Feature(precision=precision, **RESNET)) for precision in ("fp32", "int8")]
    clips = sorted((real / "msrvtt_800/videos").iterdir())[5::20]
    for video in Extractor(features).run(Video(clip.name, clip) for clip in clips):
        assert cosines(*(each.values for each in video.features)).min() >= 0.98


def test_a_transformer_keeps_the_features_of_real_frames(real):
    """With a scale for each token and no rotation, these fall to 0.92 and 0.85."""
    features = [
        resolve(Feature(precision=precision, layer=layer, **DINO))
        for precision in ("fp32", "int8")
        for layer in ("pool", "map")
    ]
    clips = sorted((real / "msrvtt_800/videos").iterdir())[3::100]
    for video in Extractor(features).run(Video(clip.name, clip) for clip in clips):
        pool, grid, rounded_pool, rounded_grid = (each.values for each in video.features)
        assert cosines(pool, rounded_pool).min() >= 0.99
        assert cosines(grid, rounded_grid).min() >= 0.98


def test_a_transformers_layers_share_a_graph_and_do_not_depend_on_each_other():
    pool, grid = (
        resolve(Feature(layer=layer, **image_text_feature() | {"precision": "int8"}))
        for layer in ("pool", "map")
    )
    assert graph_of(pool) == graph_of(grid)
    frames = [picture(seed, pool.recipe.preprocess.view.crop)[None] for seed in (1, 2)]
    (alone,) = Int8Runner([pool]).submit(frames[:1])()
    _, together = Int8Runner([grid, pool]).submit(frames)()
    np.testing.assert_array_equal(alone[0], together[0])


def product_by_token(tokens, weight):
    """Of (tokens, inputs) and (inputs, outputs), in int8."""
    product = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["" : 20]>
        product (float[N, {len(weight)}] tokens) => (float[N, M] sums) {{
            sums = MatMul(tokens, weight)
        }}""")
    product.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(weight), "weight"))
    graph = quantised(product, {}, [], by_token=True).SerializeToString()
    return session_of(graph, by_token=True).run(None, {"tokens": np.float32(tokens)})[0]


def test_the_largest_products_of_tokens_do_not_saturate():
    """An odd width is not rotated, so every input becomes the largest byte."""
    weight = np.random.default_rng(0).choice([-1.0, 0.0, 1.0, 1.0], (1001, 40))
    tokens = np.ones((8, 1001)) * np.array([[1], [-1]] * 4)
    np.testing.assert_allclose(product_by_token(tokens, weight), tokens @ weight, rtol=0.01)


@pytest.mark.parametrize("width", [128, 96, 35])
def test_a_huge_token_or_channel_does_not_drown_the_others(width):
    random = np.random.default_rng(0)
    tokens, weight = random.normal(size=(6, width)), random.normal(size=(width, 50))
    tokens[0] *= 1000
    tokens[1] = 0
    if width % 32 == 0:  # other widths have no rotation to spread a channel
        tokens[:, 3] *= 30
    sums = product_by_token(tokens, weight)
    assert not sums[1].any()
    assert cosines(sums, tokens @ weight)[[0, 2, 3, 4, 5]].min() >= 0.999


def test_only_a_transformers_features_get_new_keys():
    released = "0ba480c29304e075b0167309ad74969e"
    assert resolve(Feature(precision="int8", **RESNET)).recipe.key == released
    assert resolve(Feature(precision="int8", **DINO)).recipe.token_rounding_revision
    assert "token_rounding_revision" not in resolve(Feature(**DINO)).recipe.model_dump()


def test_the_command_needs_no_torch_once_it_is_calibrated(tmp_path):
    graph_of(resolve(Feature(precision="int8", **RESNET)))
    write_video(tmp_path / "videos/a.mp4")
    command = ["vidcap", "extract", "videos", "--backbone", RESNET["backbone"], "--out", "store"]
    ran = run(".", *command, "--precision", "int8", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert " torch\n" not in ran.text and "calibrating" not in ran.text
    assert FeatureStore("store").recipe.precision == "int8"


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="QEMU is not on PATH")
def test_a_processor_without_vnni_does_not_saturate():
    graph, pixels = graph_of(resolve(Feature(precision="int8", **RESNET))), picture(7, 224)
    Path("graph.onnx").write_bytes(graph)
    np.save("pixels.npy", pixels[None, None])
    emulated = ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", ON_ANOTHER_PROCESSOR]
    subprocess.run(emulated, check=True, capture_output=True)
    here = session_of(graph).run(None, {"pixels": pixels[None, None]})[0]
    assert cosines(np.load("output.npy"), here).min() >= 0.999


def test_a_processor_with_vnni_keeps_the_fast_products():
    if not torch.cpu._is_vnni_supported():
        pytest.skip("this processor has no VNNI")
    assert not products_saturate()


def test_a_backbone_that_cannot_hold_its_features_is_refused(monkeypatch):
    monkeypatch.setattr(calibrating, "LEAST_COSINE_OF_VECTORS", 0.99999)
    with pytest.raises(VidcapError, match=r"cosine with float32 falls to 0\.9.*precision: auto"):
        graph_of(resolve(Feature(precision="int8", size=32, **RESNET)))
    with pytest.raises(VidcapError, match="single frames"):
        resolve(Feature(backbone="c3d", weights="random", precision="int8"))


def test_the_calibration_pictures_never_change():
    """Other pictures would give other features under the same recipe."""
    pixels = np.stack([picture(seed, 64) for seed in range(8)])
    assert hashlib.sha256(pixels.tobytes()).hexdigest()[:8] == "99edfcca"


@pytest.mark.parametrize(("side", "grid"), [(7, 7), (7, 2), (14, 4), (2, 3), (5, 1)])
def test_maps_are_pooled_as_by_torch(side, grid):
    maps = torch.randn(2, 3, side, side, generator=torch.Generator().manual_seed(0))
    right = torch.nn.functional.adaptive_avg_pool2d(maps, grid).permute(0, 2, 3, 1)
    np.testing.assert_allclose(_pooled(maps.numpy(), grid), right, atol=1e-6)


@pytest.mark.parametrize(
    ("backbone", "by_token"),
    [("resnet50_clip", False), ("convnext_tiny", True), ("vit_tiny_patch16_224", True)],
)
def test_a_network_is_rounded_as_most_of_its_layers_need(backbone, by_token):
    feature = Feature(backbone=backbone, weights="random", precision="int8")
    assert resolve(feature).recipe.rounds_by_token == by_token
