"""Stores and model folders of each released format must open for good. Never regenerate these."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import vidcap
from support.videos import ffmpeg, write_video
from vidcap.backbones.resolve import recover, resolve
from vidcap.catalog.revisions import REVISIONS
from vidcap.config.sections import Feature
from vidcap.extraction.extractor import Extractor, Video
from vidcap.extraction.stores import Videos, extract_store, hash_videos
from vidcap.store.cache import WorkCache
from vidcap.store.index import Index, write_index

FORMAT_1 = Path(__file__).parent / "released/format-1"


def test_a_store_of_format_1():
    store = vidcap.FeatureStore(FORMAT_1 / "store")
    assert {id: (store.is_intact(id), store[id].shape) for id in store} == {
        f"clip{number}": (True, (3, 120)) for number in range(4)
    }
    assert store["clip0"][:, :8].argmax(1).tolist() == [6, 6, 6]  # its picture slides up


def test_a_model_folder_of_format_1():
    captioner = vidcap.Captioner.load(FORMAT_1 / "model", consensus=4)
    said = [captioner.caption(write_video(Path("a.mp4"), seed)) for seed in (0, 3)]
    assert said == ["it slides up", "it slides right"]


def test_a_model_outlives_a_fix_to_the_decoder_but_not_one_to_its_backbone(monkeypatch):
    video = write_video(Path("a.mp4"))
    monkeypatch.setitem(REVISIONS, "frame_decoder", REVISIONS["frame_decoder"] + 1)
    assert vidcap.Captioner.load(FORMAT_1 / "model").caption(video) == "it slides up"
    monkeypatch.setitem(REVISIONS, "flow", 2)
    with pytest.raises(vidcap.VidcapError, match=r"revision 1 of flow's features.*Train it again"):
        vidcap.Captioner.load(FORMAT_1 / "model").caption(video)


@pytest.mark.parametrize(("backbone", "revision"), [("vgg16", 1), ("vgg16", 2), ("mfcc", 1)])
def test_models_from_before_the_fixes_to_precision_and_sound_get_features(backbone, revision):
    recipe = resolve(Feature(backbone=backbone, weights="random")).recipe
    early = {"revision": revision, "decoder_revision": None, "runner_revision": None}
    assert recover(recipe.model_copy(update=early), []).recipe.layer == "pool"


def test_a_model_that_learned_from_louder_stereo_goes_on_hearing_it(needs_ffmpeg):
    """FFmpeg's own mix makes two equal channels 1.41 times as loud as one."""
    source = (
        "-f lavfi -i testsrc2=s=64x64:d=1 -f lavfi -i anoisesrc=d=1:a=0.3:seed=1 -c:a pcm_f32le"
    )
    ffmpeg(f"{source} -af pan=stereo|c0=c0|c1=c0 stereo.mkv")
    ffmpeg(f"{source} -af volume=1.41421 louder.mkv")
    recipe = resolve(Feature(backbone="mfcc", frames=2)).recipe

    def features(recipe, name):
        (clip,) = Extractor([recover(recipe, [])]).run([Video(name, Path(name))], 1)
        return clip.features[0].values

    early, louder = (
        recipe.model_copy(update={"decoder_revision": None}),
        features(recipe, "louder.mkv"),
    )
    assert features(early, "stereo.mkv") == pytest.approx(louder, abs=0.5)
    assert features(recipe, "stereo.mkv") != pytest.approx(louder, abs=0.5)

    streams = [recover(early, []), recover(recipe, [])]  # as when one is from an imported store
    (clip,) = Extractor(streams).run([Video("stereo", Path("stereo.mkv"))], 1)
    for stream, together in zip(streams, clip.features, strict=True):
        assert (together.values == features(stream.recipe, "stereo.mkv")).all()


def test_features_from_before_the_decoders_fixes_are_never_reused():
    """The old store claims that a picture which slides right slides up."""
    videos = hash_videos({f"clip{n}": write_video(Path(f"{n}.mp4"), 3 - n) for n in range(4)})
    old = vidcap.FeatureStore(shutil.copytree(FORMAT_1 / "store", "old"))
    entries = {id: replace(old.index.entries[id], video=videos.hashes[id]) for id in old}
    write_index(old.folder, Index(old.recipe, entries))
    WorkCache().adopt(old := vidcap.FeatureStore("old"))
    wrong, flow = old["clip0"], resolve(Feature(backbone="flow", frames=3, size=32))

    extract_store(Path("new"), flow, videos)
    right = vidcap.FeatureStore("new")["clip0"]
    assert right[:, :8].argmax(1).tolist() == [0, 0, 0]

    one = Videos({"clip0": videos.hashes["clip0"]}, {"clip0": videos.paths["clip0"]})
    with pytest.raises(vidcap.VidcapError, match=r"another revision.*other videos too \(clip1"):
        extract_store(old.folder, flow, one)
    assert (vidcap.FeatureStore("old")["clip0"] == wrong).all()
    extract_store(old.folder, flow, videos)
    assert (vidcap.FeatureStore("old")["clip0"] == right).all()
