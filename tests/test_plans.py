"""What an edit does to the plans that `prepare` writes."""

from pathlib import Path

import pytest

from support.pretrained import image_text_feature
from support.videos import write_video
from vidcap.config.params import parse_params
from vidcap.planning.layout import EvaluatePlan, plan_file, read_record
from vidcap.planning.prepare import prepare
from vidcap.support.errors import VidcapError


def evaluate_plan(metric, frames=2):
    params = {
        "dataset": {"format": "table", "root": "clips"},
        "features": {"frames": image_text_feature() | {"frames": frames}},
        "experiments": {"one": {"model": "mean_pool", "streams": ["frames"]}},
        "report": {"metrics": [metric]},
    }
    prepare(parse_params(params))
    return plan_file("evaluate", "all").read_text()


def test_only_clipscore_is_made_stale_by_its_feature_and_by_the_videos():
    for number, name in enumerate("abc"):
        write_video(Path(f"clips/{name}.mp4"), number)
    Path("clips/t.csv").write_text("video,caption,split\na,up,train\nb,down,val\nc,left,test\n")
    clipscore, cider = evaluate_plan("CLIPScore"), evaluate_plan("CIDEr")
    assert evaluate_plan("CLIPScore", frames=3) != clipscore
    assert evaluate_plan("CLIPScore") == clipscore
    write_video(Path("clips/c.mp4"), 3)
    assert evaluate_plan("CLIPScore") != clipscore
    assert evaluate_plan("CIDEr", frames=3) == cider


def test_a_plan_of_another_release_is_refused_with_the_remedy(tmp_path):
    (path := tmp_path / "all.json").write_text('{"image_text": {"name": "frames"}}')
    with pytest.raises(VidcapError, match=r"all.json is damaged, or is another .* run dvc repro"):
        read_record(EvaluatePlan, path)
