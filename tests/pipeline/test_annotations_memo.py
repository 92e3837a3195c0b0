import os
from pathlib import Path

import pytest

from support.videos import write_video
from vidcap.config.sections import DatasetParams
from vidcap.datasets import read_source
from vidcap.planning import annotations
from vidcap.reading.source import Source

TABLE = Path("root/captions.csv")


def source(**settings):
    return Source(Path("root"), DatasetParams(format="table", root="root", **settings))


def read(**settings):
    """Whatever is remembered must be what reading gives."""
    dataset = annotations.read_annotations("", source(**settings))
    plain = read_source(source(**settings))
    assert dataset == plain
    assert [clip.origin for clip in dataset.clips] == [clip.origin for clip in plain.clips]
    return dataset


@pytest.fixture(autouse=True)
def table(in_a_folder_of_its_own):
    TABLE.parent.mkdir()
    TABLE.write_text(
        "video,caption,start,end,category\na,a dog,0,1.5,pets\nb,a cat,2,3,\nb,,2,3,\n"
    )


def test_unchanged_files_are_not_read_again_and_still_warn(monkeypatch, capsys):
    first = annotations.read_annotations("", source())
    said = capsys.readouterr().err
    monkeypatch.setattr(annotations, "read_source", None)
    assert annotations.read_annotations("", source()) == first
    assert "gives no splits" in said and capsys.readouterr().err == said
    assert read() == first


def test_an_edit_that_keeps_the_size_and_the_time_is_seen():
    read()
    status = TABLE.stat()
    TABLE.write_text(TABLE.read_text().replace("dog", "hen"))
    os.utime(TABLE, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert read().clips[0].captions == ("a hen",)


def test_new_settings_and_new_files_are_seen():
    assert read().clips[0].span and not read(spans=False).clips[0].span
    read()
    Path("root/test.txt").write_text("a\nb\n")
    assert len(read().split("test")) == 2


def test_files_outside_the_root_are_seen():
    Path("lists").mkdir()
    for listed in ("a", "b"):
        Path("lists/val.txt").write_text(listed)
        assert [clip.video for clip in read(splits="../lists").clips] == [listed]
    for caption in ("one", "two"):
        Path("other.csv").write_text(f"video,caption\na,{caption}\n")
        assert read(annotations="../other.csv").clips[0].captions == (caption,)
    write_video(Path("videos/train/a.mp4"))
    video = write_video(Path("videos/val/b.mp4"))
    assert len(read(videos="../videos").split("val")) == 1
    video.parent.rename("videos/test")
    assert len(read(videos="../videos").split("test")) == 1


def test_a_damaged_memo_costs_only_time():
    first = read()
    (memo,) = Path(".vidcap/annotations").iterdir()
    memo.write_bytes(memo.read_bytes()[:50])
    assert read() == first
