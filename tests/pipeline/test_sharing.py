import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import vidcap
from support.lab import FLOW, TINY, Lab, contents

NEW = {"model": "lstm_e", "streams": ["motion"], **TINY}


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """Two stores, pushed to a folder remote."""
    folder = tmp_path_factory.mktemp("sharing")
    lab = Lab.create(folder / "origin", 10)
    lab.set("features.other", FLOW | {"frames": 2})
    lab.run("dvc", "remote", "add", "--default", "lab", folder / "remote")
    lab.extract()
    lab.commit()
    lab.run("dvc", "push", "prepare", "extract")
    return lab


def test_a_colleague_without_the_videos_trains_a_new_experiment(origin, tmp_path):
    colleague = origin.clone(tmp_path / "colleague")
    colleague.run("dvc", "pull", "--allow-missing")
    colleague.set("experiments.new", NEW)
    ran = colleague.run("dvc", "repro", "train@new")
    assert ran.stages == {"prepare", "inputs@new", "train@new"}
    assert "no videos here" in ran.text
    assert colleague.run("dvc", "repro", "--force", "extract").extracted == 0


def test_a_colleague_with_some_of_the_videos_keeps_every_clip(origin, tmp_path):
    colleague = origin.clone(tmp_path / "colleague")
    colleague.run("dvc", "pull", "--allow-missing")
    colleague.root.mkdir()
    for name in ("captions.csv", "clip0.mp4", "clip3.mp4", "clip4.mp4"):
        shutil.copy(origin.root / name, colleague.root)
    assert colleague.extract().stages == {"prepare"}
    colleague.add([10])
    assert colleague.extract().extracted == 2  # the new video, for each store
    assert len(colleague.store()) == 11
    assert colleague.store().index.entries.items() > origin.store().index.entries.items()


def test_a_colleague_renames_a_feature_whose_store_skipped_a_video(tmp_path):
    owner = Lab.create(tmp_path / "owner", 5)
    (owner.root / "clip0.mp4").write_bytes(b"")
    owner.set("extract.on_error", "skip")
    owner.extract()
    for gone in (owner.root, owner.folder / ".vidcap"):
        shutil.rmtree(gone)
    owner.set("features", {"renamed": FLOW})
    owner.set("experiments.one.streams", ["renamed"])
    assert owner.extract().extracted == 0
    assert owner.store("renamed").index == owner.store().index


def test_a_colleague_pulls_one_store_of_several(origin, tmp_path):
    colleague = origin.clone(tmp_path / "colleague")
    colleague.run("dvc", "pull", "prepare", "extract@motion")
    colleague.set("experiments.new", NEW)
    assert colleague.run("dvc", "repro", "--allow-missing", "train@new").extracted == 0
    assert (colleague.folder / "models/new/seed-1.safetensors").exists()
    assert not (colleague.folder / "data/features/other").exists()


def test_a_colleague_on_other_hardware_adds_two(tmp_path):
    """The first machine computes in bfloat16, the second in float32."""
    first = Lab.create(tmp_path / "first", 5)
    first.set(
        "features.motion", {"backbone": "googlenet", "weights": "random", "size": 32, "frames": 1}
    )
    first.run("dvc", "remote", "add", "--default", "lab", tmp_path / "remote")

    def hardware(has_bf16):
        folder = tmp_path / f"hardware-{has_bf16}"
        folder.mkdir()
        patch = f"import torch\n    torch.cpu._is_avx512_bf16_supported = lambda: {has_bf16}"
        (folder / "sitecustomize.py").write_text(
            f"import sys\nif 'stages/extract.py' in sys.orig_argv:\n    {patch}\n"
        )
        return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}

    first.extract(**hardware(True))
    first.commit()
    first.run("dvc", "push", "prepare", "extract")
    colleague = first.clone(tmp_path / "colleague")
    colleague.run("dvc", "pull", "prepare", "extract")
    shutil.copytree(first.root, colleague.root)
    colleague.add([5, 6])
    assert colleague.extract(**hardware(False)).extracted == 2
    halves = [
        id for id in colleague.store() if b"bfloat16" in colleague.store().path(id).read_bytes()
    ]
    assert halves == list(first.store())


@pytest.fixture
def s3():
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    client = boto3.client("s3", endpoint_url=address, region_name="us-east-1", **keys)
    client.create_bucket(Bucket="lab")
    yield address, {name.upper(): value for name, value in keys.items()}
    server.stop()


def test_an_s3_remote_is_sent_only_what_is_new(tmp_path, s3):
    address, keys = s3
    lab = Lab.create(tmp_path / "lab", 20, **keys)
    lab.run("dvc", "remote", "add", "--default", "lab", "s3://lab/features")
    lab.run("dvc", "remote", "modify", "lab", "endpointurl", address)

    def pushed():
        lab.extract()
        return int(re.search(r"(\d+) files? pushed", lab.run("dvc", "push", "extract").text)[1])

    assert pushed() == 20 + 2  # with the index, and DVC's list of the folder
    lab.add([20, 21])
    assert pushed() == 2 + 2
    lab.commit()
    colleague = lab.clone(tmp_path / "colleague")
    colleague.run("dvc", "pull", "extract")
    assert contents(colleague.store().folder) == contents(lab.store().folder)


GROUP = 61_000


@pytest.fixture
def common():
    """A folder that other Unix users can reach, with a Python that they can run."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as two users")
    with tempfile.TemporaryDirectory() as name:
        folder, source = Path(name), Path(vidcap.__file__).parent
        folder.chmod(0o755)
        unwanted = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc")
        for path in (
            Path(sysconfig.get_path("stdlib")),
            *Path(sys.base_prefix).glob("lib/libpython*"),
        ):
            target = folder / "lib" / path.name
            shutil.copytree(path, target, ignore=unwanted) if path.is_dir() else shutil.copy(
                path, target
            )
        shutil.copytree(source, folder / "source/vidcap")
        (folder / "bin").mkdir()
        shutil.copy(sys.executable, folder / "bin/python")
        (folder / "bin/dvc").write_text('#!/bin/sh\nexec python -m dvc "$@"\n')
        (folder / "bin/dvc").chmod(0o755)
        if subprocess.run(["test", "-r", sysconfig.get_path("purelib")], user=GROUP + 1).returncode:
            pytest.skip("other users cannot read this environment's packages")
        yield folder


def as_user(lab, user):
    subprocess.run(["chown", "-R", f"{user}:{GROUP}", lab.folder], check=True)
    lab.options = {"user": user, "group": GROUP, "extra_groups": [], "umask": 0o022}
    lab.env |= {
        "HOME": lab.folder,
        "DVC_SITE_CACHE_DIR": lab.folder / ".dvc/tmp/site",
        "USER": f"u{user}",
    }
    common = lab.folder.parent
    lab.env |= {
        "PATH": f"{common}/bin:/usr/bin:/bin",
        "LD_LIBRARY_PATH": common / "lib",
        "PYTHONPATH": f"{common}/source:{sysconfig.get_path('purelib')}",
    }
    return lab


def test_two_unix_users_share_both_caches(common):
    for name in ("work", "dvc"):
        (common / name).mkdir()
        os.chown(common / name, 0, GROUP)
        (common / name).chmod(0o2775)
    first, second = (
        as_user(Lab.create(common / f"user{n}", 5, VIDCAP_CACHE=common / "work"), GROUP + n)
        for n in (1, 2)
    )
    for lab in (first, second):
        lab.run("dvc", "cache", "dir", common / "dvc")
        lab.run("dvc", "config", "cache.shared", "group")
        lab.run("dvc", "config", "cache.type", "symlink")
    assert first.extract().extracted == 5
    assert second.run("dvc", "repro", "--no-run-cache", "extract").extracted == 0
    assert first.store().path("clip0").resolve() == second.store().path("clip0").resolve()
    for lab, numbers, cost in ((second, [5, 6], 2), (first, [5, 6, 7], 1)):
        lab.add(numbers)
        assert lab.extract().extracted == cost

    subprocess.run(["chmod", "-R", "a-w", common / "work"], check=True)
    assert second.run("dvc", "repro", "--force", "extract").extracted == 0
    second.add([8])
    assert "cannot write to the work cache" in second.extract(fails=True).text
