"""Where weights come from, and how a trained model finds its own again."""

import hashlib
import re
import urllib.request
from dataclasses import replace
from pathlib import Path

import pytest
import timm
import trustme

from support.servers import serving
from vidcap import VidcapError
from vidcap.backbones import resolve as resolving
from vidcap.backbones import timm_model
from vidcap.backbones.resolve import describe, recover, resolve
from vidcap.backbones.timm_model import _quickgelu_name
from vidcap.backbones.weights import check_reachable, fetch
from vidcap.catalog.backbones import BACKBONES, CHECKSUMS, ManualDownload
from vidcap.config.sections import Feature
from vidcap.planning.fingerprint import PACKAGE
from vidcap.text.glove import GLOVE

WELL_NAMED = f"net-{hashlib.sha256(b'weights').hexdigest()[:8]}.pth"


@pytest.fixture(autouse=True)
def checkpoints(monkeypatch):
    monkeypatch.setenv("TORCH_HOME", "torch")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("torch/hub/checkpoints").mkdir(parents=True)
    return Path("torch/hub/checkpoints")


def test_downloads_are_checked_and_kept(tmp_path, monkeypatch, checkpoints):
    for name in (WELL_NAMED, "net-00000000.pth"):
        Path(name).write_bytes(b"weights")
    authority = trustme.CA()
    authority.cert_pem.write_to_path("authority.pem")
    with serving(tmp_path, authority.issue_cert("127.0.0.1")) as address:
        with pytest.raises(VidcapError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch(address + WELL_NAMED)
        monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
        urllib.request.install_opener(None)  # it has read the certificates that it trusts
        check_reachable(address + WELL_NAMED)
        assert fetch(address + WELL_NAMED).read_bytes() == b"weights"
        for attempt, name, cause in (
            (fetch, "absent-12345678.pth", "404"),
            (check_reachable, "absent-12345678.pth", "404"),
            (fetch, "net-00000000.pth", "checksum is not the published one"),
        ):
            with pytest.raises(VidcapError, match=f"{address}{name} .*{cause}.*weights: PATH"):
                attempt(address + name)
    assert [path.name for path in checkpoints.iterdir()] == [WELL_NAMED]
    assert fetch(address + WELL_NAMED).exists()  # with the server gone


@pytest.mark.parametrize("attempt", [fetch, check_reachable])
def test_what_cannot_be_verified_is_not_downloaded(tmp_path, attempt):
    Path(WELL_NAMED).write_bytes(b"weights")
    with serving(tmp_path) as address:
        with pytest.raises(VidcapError, match=r"is not HTTPS.*weights: PATH"):
            attempt(address + WELL_NAMED)
        with pytest.raises(VidcapError, match=r"no known checksum.*weights: PATH"):
            attempt(address.replace("http:", "https:") + "net.pth")


def test_every_published_file_is_on_the_hub_or_has_a_checksum():
    sources = {GLOVE, *(backbone.source for backbone in BACKBONES.values() if backbone.source)}
    assert {source for source in sources if not source.startswith("hf://")} == set(CHECKSUMS)
    for source, sha256 in CHECKSUMS.items():
        assert re.fullmatch(f"https://.*-{sha256[:8]}.pth", source) and len(sha256) == 64


def test_the_user_is_asked_for_c3d_and_a_model_finds_it_again(checkpoints):
    with pytest.raises(VidcapError, match=r"c3d\.pickle has no known checksum.*weights: PATH"):
        resolve(Feature(backbone="c3d"))
    (checkpoints / "c3d.pickle").write_bytes(b"weights")  # where earlier releases kept it
    recipe = resolve(Feature(backbone="c3d")).recipe
    assert recipe.weights == hashlib.sha256(b"weights").hexdigest()
    assert recover(recipe, []).weights == checkpoints / "c3d.pickle"


def test_features_of_torchvisions_vgg16_file_are_those_of_the_hubs():
    feature = resolve(Feature(backbone="vgg16"))
    assert feature.weights.name == "model.safetensors"
    assert feature.recipe.weights.startswith("397923af")  # as in vgg16-397923af.pth
    assert recover(feature.recipe, []) == feature


def test_torchvisions_vgg16_file_is_used_where_it_is_here_already(checkpoints):
    (checkpoints / "vgg16-397923af.pth").write_bytes(b"weights")
    feature = resolve(Feature(backbone="vgg16"))
    assert feature.weights == checkpoints / "vgg16-397923af.pth"
    assert recover(feature.recipe, []) == feature


def test_a_model_folders_checksum_lets_its_weights_be_downloaded(tmp_path, monkeypatch):
    Path("X3D_XS.pyth").write_bytes(b"weights")
    recipe = resolve(Feature(backbone="x3d_xs", weights="X3D_XS.pyth")).recipe
    with serving(tmp_path) as address:
        download = ManualDownload("X3D_XS.pyth", address + "X3D_XS.pyth")
        entry = replace(BACKBONES["x3d_xs"], manual_download=download)
        monkeypatch.setitem(BACKBONES, "x3d_xs", entry)
        with pytest.raises(VidcapError, match="checksum is not"):
            recover(recipe.model_copy(update={"weights": "0" * 64}), [])
        assert recover(recipe, []).weights.read_bytes() == b"weights"


def test_a_recipes_weights_are_found_by_their_checksum(checkpoints):
    published = checkpoints / BACKBONES["googlenet"].source.rpartition("/")[2]
    for path in (published, Path("own.pth"), Path("other.pth")):
        path.write_text(path.name)
    recipe = resolve(Feature(backbone="googlenet", weights="own.pth")).recipe
    assert recover(recipe, [Path("other.pth"), Path("own.pth")]).weights.name == "own.pth"
    with pytest.raises(
        VidcapError, match=r"not the published ones\. Give that file with --weights"
    ):
        recover(recipe, [Path("other.pth")])


def test_clip_is_built_with_the_activation_that_it_was_trained_with():
    right = "vit_base_patch32_clip_quickgelu_224.openai"
    plain = right.replace("_quickgelu", "")
    recipe = resolve(Feature(backbone=plain, weights="random", size=32)).recipe
    assert recipe.backbone == right
    assert "QuickGELU" in type(timm.create_model(right, depth=1).blocks[0].mlp.act).__name__
    # A model that was trained on the features of the GELU network still gets those.
    assert recover(recipe.model_copy(update={"backbone": plain}), []).recipe.backbone == plain


def test_every_clip_that_needs_quickgelu_has_a_name_that_builds_it():
    configs = {name: timm.get_pretrained_cfg(name) for name in timm.list_pretrained()}
    needing = {name for name, config in configs.items() if "quickgelu" in str(config.notes).lower()}
    assert len(needing) > 10
    for name in needing:
        right = _quickgelu_name(name, configs[name]) or name
        assert "quickgelu" in right and configs[right].hf_hub_id == configs[name].hf_hub_id


def test_a_backbone_is_described_again_only_after_an_edit(monkeypatch):
    """The catalog decides descriptions too, as with a video model's rate of frames."""
    feature = Feature(backbone="test_vit", weights="random")
    described = describe(feature)
    monkeypatch.setattr(timm_model, "describe", lambda *_: replace(described, licence="new"))
    assert describe(feature) == described
    monkeypatch.setattr(resolving, "_version_of", resolving._version_of.__wrapped__)
    digest, edited = resolving.file_digest, PACKAGE / "catalog/backbones.py"
    monkeypatch.setattr(resolving, "file_digest", lambda f: "" if f == edited else digest(f))
    assert describe(feature).licence == "new"
