"""`hf:` backbones against transformers. Apart from DINOv2, they are tiny and generated."""

import json
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from support.backbones import assert_same, ours
from support.lab import run
from support.pretrained import SMALL
from support.servers import Hub
from vidcap import FeatureStore, VidcapError
from vidcap.backbones.hf_preprocess import is_reproduced, preprocess_of
from vidcap.backbones.network import randomise
from vidcap.backbones.resolve import recover, resolve
from vidcap.config.sections import Feature
from vidcap.extraction.extractor import Extractor, Video
from vidcap.media.resize import apply_view

LOCAL = {"backbone": "hf:lab/tiny", "weights": "local"}


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def saved(model, processor, clip, folder="local", **options):
    """The model, and its input for the clip's middle frame."""
    model.eval().save_pretrained(folder, **options)
    processor.save_pretrained(folder)
    return model, processor(clip[1][8], return_tensors="pt")


def saved_vit(clip, **options):
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**SMALL))
    model, pixels = saved(model, transformers.ViTImageProcessor(), clip, **options)
    return model.vit(**pixels).last_hidden_state[:, 0]


def test_dinov2(clip):
    name = "facebook/dinov2-small"
    pixels = transformers.AutoImageProcessor.from_pretrained(name)(clip[1][8], return_tensors="pt")
    output = transformers.AutoModel.from_pretrained(name)(**pixels)
    right = [output.last_hidden_state[:, 1:].mT.unflatten(2, (16, 16)), output.pooler_output]
    assert_same(ours(clip, ["map", "pool"], backbone=f"hf:{name}", grid=16), right, within=0.05)


@pytest.mark.parametrize("kind", ["CLIP", "Siglip"])
def test_two_tower_models(clip, kind):
    config = getattr(transformers, f"{kind}Config")(text_config=SMALL, vision_config=SMALL)
    model = getattr(transformers, f"{kind}Model")(config)
    model, pixels = saved(model, getattr(transformers, f"{kind}ImageProcessor")(), clip)
    right = model.get_image_features(**pixels).pooler_output
    assert_same(ours(clip, ["pool"], **LOCAL), [right], within=0.05)


def test_a_vision_tower_keeps_its_projection(clip):
    config = transformers.CLIPVisionConfig(projection_dim=12, **SMALL)
    model = transformers.CLIPVisionModelWithProjection(config)
    model, pixels = saved(model, transformers.CLIPImageProcessor(), clip)
    assert_same(ours(clip, ["pool"], **LOCAL), [model(**pixels).image_embeds])

    # A model that was trained on revision 1, which lacked the projection, still gets its features.
    recipe = resolve(Feature(frames=1, precision="fp32", **LOCAL)).recipe
    earlier = recover(recipe.model_copy(update={"revision": 1}), [Path("local")])
    (video,) = Extractor([earlier]).run([Video("a", clip[0])], workers=1)
    unprojected = model.vision_model(**pixels).pooler_output
    assert_same([torch.from_numpy(video.features[0].values[0]).float()], [unprojected])


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in ("Levit", "PoolFormer", "ConvNext", "DeiT", "Bit", "MobileViT")),
        ("ConvNext", {"size": {"shortest_edge": 384}}),
    ],
)
def test_frames_are_cropped_as_the_processor_does(clip, kind, options):
    processor = getattr(transformers, f"{kind}ImageProcessor")(**options)
    preprocess, frame = preprocess_of(processor, None), clip[1][8]
    pixels = apply_view(frame, preprocess.view)[..., :: -1 if preprocess.bgr else 1] / 255
    pixels = torch.from_numpy((pixels - preprocess.mean) / preprocess.std).permute(2, 0, 1)
    assert_same([pixels], [processor(frame, return_tensors="pt").pixel_values], within=0.1)
    assert is_reproduced(processor)


@pytest.mark.parametrize("options", [{"do_resize": False}, {"size": {"height": 224, "width": 256}}])
def test_a_processor_that_vidcap_cannot_follow_is_refused(clip, options):
    model = transformers.ViTModel(transformers.ViTConfig(**SMALL))
    saved(model, transformers.ViTImageProcessor(), clip)
    earlier = resolve(Feature(**LOCAL)).recipe.model_copy(update={"config": None})
    saved(model, transformers.ViTImageProcessor(**options), clip)
    with pytest.raises(VidcapError, match=r"cannot resize and crop.*module:factory"):
        resolve(Feature(**LOCAL))
    assert recover(earlier, [Path("local")]).recipe == earlier  # a trained model keeps its crop


def test_an_edited_configuration_is_another_network(clip):
    saved_vit(clip)
    recipe, config = resolve(Feature(**LOCAL)).recipe, Path("local/config.json")
    config.write_text(config.read_text().replace('"gelu"', '"relu"'))
    assert resolve(Feature(**LOCAL)).recipe.key != recipe.key
    with pytest.raises(
        VidcapError, match=r"config\.json .* not the one that the model was trained"
    ):
        recover(recipe, [Path("local")])


def test_a_checkpoint_without_a_pooler_gives_only_maps(clip):
    model = transformers.BeitForMaskedImageModeling(transformers.BeitConfig(vocab_size=8, **SMALL))
    model, pixels = saved(model, transformers.BeitImageProcessor(), clip)
    right = model.beit(**pixels).last_hidden_state[:, 1:].mT.unflatten(2, (14, 14))
    assert_same(ours(clip, ["map"], grid=14, **LOCAL), [right], within=0.05)
    with pytest.raises(VidcapError, match=r"lacks .*pooler.*layer: map does not need"):
        ours(clip, ["pool"], **LOCAL)


def test_mobilevit_is_fed_bgr(clip):
    config = transformers.MobileViTConfig(
        hidden_sizes=[8, 8, 8], neck_hidden_sizes=[8, 8, 8, 8, 8, 8, 16]
    )
    processor = transformers.MobileViTImageProcessor()
    model = transformers.MobileViTModel(config)
    randomise(model)  # with transformers' own first weights, the activations vanish
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.reset_parameters()
    model, pixels = saved(model, processor, clip)
    right, as_rgb = model(**pixels)[0], model(pixels.pixel_values.flip(1))[0]
    assert (right - as_rgb).norm() > 0.2 * right.norm()
    assert_same(ours(clip, ["map"], grid=right.shape[-1], **LOCAL), [right], within=0.05)


def test_vit_mae_sees_every_patch_in_order(clip):
    decoder = {f"decoder_{key}": value for key, value in SMALL.items()}
    model = transformers.ViTMAEForPreTraining(transformers.ViTMAEConfig(**SMALL, **decoder))
    model, pixels = saved(model, transformers.ViTImageProcessor(), clip)
    unmasked = transformers.ViTMAEModel.from_pretrained("local", mask_ratio=0.0)(**pixels)
    patches = unmasked.last_hidden_state[:, 1:][:, unmasked.ids_restore[0]]
    first, second = (ours(clip, ["map"], grid=14, **LOCAL) for _ in range(2))
    assert_same(first, [patches.mT.unflatten(2, (14, 14))])
    assert torch.equal(first[0], second[0])


@pytest.mark.parametrize("damage", ["lacking", "misshapen"])
def test_a_weight_that_would_be_random_is_an_error(clip, damage):
    saved_vit(clip)
    tensors = load_file("local/model.safetensors")
    tensors["vit.layernorm.weight"] = torch.ones(5)
    if damage == "lacking":
        del tensors["vit.layernorm.weight"]
    save_file(tensors, "local/model.safetensors", {"format": "pt"})
    with pytest.raises(VidcapError, match=r"lacks or misshapes .*layernorm\.weight"):
        ours(clip, ["pool"], **LOCAL)


def test_shards_in_a_folder(clip):
    right = saved_vit(clip, max_shard_size="50KB")
    assert_same(ours(clip, ["pool"], **LOCAL), [right])
    recipe = resolve(Feature(**LOCAL)).recipe

    *_, last_shard = sorted(Path("local").glob("model-*.safetensors"))
    save_file({key: tensor + 1 for key, tensor in load_file(last_shard).items()}, last_shard)
    assert resolve(Feature(**LOCAL)).recipe.weights != recipe.weights
    last_shard.unlink()
    with pytest.raises(VidcapError, match=f"{last_shard.name}.* which its folder lacks"):
        resolve(Feature(**LOCAL))


def test_shards_on_a_hub(clip, tmp_path):
    hub = Hub(tmp_path)
    right = saved_vit(clip, folder=hub.publish("lab/tiny", "a" * 40), max_shard_size="50KB")
    with hub.serving() as environment:
        options = "--backbone", "hf:lab/tiny", "--frames", 1, "--precision", "fp32"
        run(tmp_path, "vidcap", "extract", clip[0], *options, "--out", "store", env=environment)
    assert_same([torch.from_numpy(FeatureStore("store")["a"][0]).float()], [right])
    assert FeatureStore("store").recipe.commit == "a" * 40


@pytest.mark.parametrize(
    ("config", "processor", "cause"),
    [
        ("Siglip2Config", "Siglip2ImageProcessor", "is a NaFlex model"),
        ("XCLIPVisionConfig", "VideoMAEImageProcessor", "is a video model that vidcap does not"),
    ],
)
def test_what_takes_no_square_frame_is_refused(config, processor, cause):
    getattr(transformers, config)().save_pretrained("local")
    Path("local/preprocessor_config.json").write_text(
        json.dumps({"image_processor_type": processor})
    )
    save_file({}, "local/model.safetensors")
    with pytest.raises(VidcapError, match=cause):
        resolve(Feature(**LOCAL))


@pytest.mark.parametrize("kind", ["CLIPModel", "CLIPVisionModelWithProjection"])
def test_a_checkpoint_in_half_precision_leaves_other_threads_in_float32(clip, monkeypatch, kind):
    config = transformers.CLIPConfig(text_config=SMALL, vision_config=SMALL)
    model = getattr(transformers, kind)(config if kind == "CLIPModel" else config.vision_config)
    saved(model.bfloat16(), transformers.CLIPImageProcessor(), clip)
    defaults = []
    monkeypatch.setattr(torch, "set_default_dtype", defaults.append)
    ours(clip, ["pool"], **LOCAL)
    assert set(defaults) == {torch.float32}
