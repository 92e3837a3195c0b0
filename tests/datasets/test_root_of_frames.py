from pathlib import Path

from PIL import Image

from vidcap import read_dataset
from vidcap.reading.matching import find_videos


def test_a_root_that_is_itself_a_folder_of_frames_is_found():
    (root := Path("frames")).mkdir()
    for number in range(3):
        Image.new("RGB", (8, 8)).save(root / f"{number}.png")
    (clip,) = read_dataset("videos", root).clips
    assert find_videos([clip], root) == {clip.id: root}
