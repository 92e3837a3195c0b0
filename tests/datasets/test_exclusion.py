"""`dataset.exclude`, as people write its file."""

from pathlib import Path

import pytest

from vidcap import VidcapError, read_dataset

TABLE = """video,start,end,caption,split
a,0,1,one,train
a,1,2,two,train
b,0,1,three,val
c,0,1,four,test
c,1,2,five,test
"""


def read(content):
    Path("data").mkdir()
    Path("data/captions.csv").write_text(TABLE)
    if content is not None:
        Path("out.txt").write_bytes(content)
    return read_dataset("table", "data", exclude="out.txt")


@pytest.mark.parametrize(
    "content",
    [
        b"a\nc@1-2\n",
        b"# b\n\n a.MP4 \r\nc@1-2\r\na@0-1",
        b"a.mp4  # a copy of b\nc@1-2\t# blank\n#b",
        "a\r\nc@1-2".encode("utf-16"),
        b'["a", "c@1-2"]',
    ],
)
def test_a_line_names_a_clip_or_all_spans_of_a_video(content):
    dataset = read(content)
    assert [clip.id for clip in dataset.clips] == ["b@0-1", "c@0-1"]
    assert dataset.dropped == {
        "test clips in dataset.exclude": 1,
        "train clips in dataset.exclude": 2,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "no such file: .*out.txt"), (b"a\nbb", "not there: bb"), (b"a #2", "not there: a #2")],
)
def test_a_slip_leaves_no_clip_in_unnoticed(content, message):
    with pytest.raises(VidcapError, match=f"dataset.exclude: .*{message}"):
        read(content)


def test_another_encoding_is_not_sent_to_a_setting_that_it_ignores():
    with pytest.raises(VidcapError, match=r"Save it as UTF-8 and try again$"):
        read("a\n# café".encode("cp1252"))
