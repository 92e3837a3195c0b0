"""What was read is held against the videos, and shown. Each video here lasts 2 s, at 8 a second."""

import pytest

from support.lab import Lab
from vidcap import VidcapError
from vidcap.config.params import load_params
from vidcap.planning import layout, span_check
from vidcap.planning.prepare import prepare
from vidcap.workspace.check import check

SPLITS = ["train", "train", "train", "val", "test"]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    lab = Lab.create(tmp_path / "lab", 5, frames=16)
    monkeypatch.chdir(lab.folder)
    return lab


def write_spans(lab, spans, caption="it slides"):
    rows = [f"clip{n},{caption},{SPLITS[n]},{span}\n" for n, span in enumerate(spans)]
    (lab.root / "captions.csv").write_text("video,caption,split,start,end\n" + "".join(rows))


def run_prepare():
    prepare(load_params(layout.PARAMS))


@pytest.mark.parametrize(
    ("span", "cause"), [("0.001,0.002", "shorter than a frame"), ("500,1500", "past its end")]
)
def test_a_few_bad_spans_may_be_skipped_but_a_misread_unit_may_not(lab, span, cause):
    write_spans(lab, ["0,0.125", span, "1,3.5", "0,1", "0,1"])
    shown = rf"(?s)1 of 5 .*captions.csv, \w+ 3: .*clip1.mp4: .*{cause}.*2.00 s.*time_unit.*spans: "
    with pytest.raises(VidcapError, match=shown + ".*on_error: skip"):
        run_prepare()
    finding = next(check(load_params(layout.PARAMS)))
    assert finding.level == "error" and cause in finding.text
    lab.set("extract.on_error", "skip")
    run_prepare()
    for spans in ([span] * 5, ["0,1", *[span] * 4]):
        write_spans(lab, spans)
        with pytest.raises(VidcapError, match=cause) as error:
            run_prepare()
        assert "on_error" not in str(error.value)
    lab.set("dataset.spans", False)
    run_prepare()


def test_a_file_is_measured_once_if_it_has_spans_and_a_broken_one_is_passed_over(lab, monkeypatch):
    measured, decode = [], span_check.decode

    def counting(jobs):
        measured.extend(job.path.name for _, job in jobs)
        return decode(jobs)

    monkeypatch.setattr(span_check, "decode", counting)
    run_prepare()
    (lab.root / "clip1.mp4").write_text("<html>")
    write_spans(lab, ["0,1", "50,60", ",", ",", ","])
    run_prepare()
    write_spans(lab, ["1,2", "50,70", ",", ",", ","])
    run_prepare()
    assert measured == ["clip0.mp4", "clip1.mp4"]


def test_check_shows_three_clips_as_they_were_read(lab):
    write_spans(lab, ["0.5,1.5", ",", ",", ",", ","], caption="[red]it slides")
    (lab.root / "clip2.mp4").unlink()
    findings = check(load_params(layout.PARAMS))
    first = next(finding for finding in findings if finding.topic == "clip")
    assert [first.text, next(findings).text, next(findings).text] == [
        "'clip0@0.5-1.5': 'data/own/clip0.mp4', 0.5 to 1.5 s, train: '[red]it slides'",
        "'clip2': no file here, whole, train: '[red]it slides'",
        "'clip4': 'data/own/clip4.mp4', whole, test: '[red]it slides'",
    ]


def test_references_that_are_not_english_stop_the_first_stage(lab):
    write_spans(lab, [","] * 5, caption="una ragazza sta tagliando le cipolle")
    with pytest.raises(VidcapError, match=r"dataset\.language: it"):
        run_prepare()
    lab.set("dataset.language", "en")
    run_prepare()
