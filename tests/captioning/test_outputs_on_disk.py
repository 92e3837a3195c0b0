"""What --out and --sidecars keep, redo and refuse. No model runs: the captions are given."""

import csv
import json
import os
import shutil
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pyarrow.json
import pytest

from vidcap import VidcapError
from vidcap.captioning.bulk import BLANK, Outcome
from vidcap.captioning.record_file import RecordFile
from vidcap.captioning.sidecars import Sidecars
from vidcap.captioning.spec import CaptionerSpec
from vidcap.media.stretches import Cutting

FILES = ["v/out.jsonl", "v/out.csv"]
EVERY = [*FILES, "sidecars"]


@pytest.fixture(autouse=True)
def videos(in_a_folder_of_its_own):
    """Each holds its own caption. An empty one is broken."""
    for folder in ("v", "model"):
        Path(folder).mkdir()
    Path("model/model.json").write_text("{}")
    for name in "abc":
        Path(f"v/{name}.mp4").write_text(f"about {name}")


def caption(out, files=None, replace=False, stop_after=None, best=1, **settings):
    """Return the names of the videos that had to be captioned."""
    files = files or sorted(path for path in Path("v").iterdir() if path.suffix in (".mp4", ".avi"))
    spec = CaptionerSpec(Path("model"), settings, best=best)
    output = Sidecars(spec, replace) if out == "sidecars" else RecordFile(Path(out), spec, replace)
    with output:
        lacking = output.lacking(files)
        for file in output.with_versions_taken(lacking[:stop_after]):
            text = file.read_text() + "!" * settings.get("beam", 0)
            ranked = [{"caption": text + "?" * rank, "score": -rank} for rank in range(best)]
            is_broken = not file.stat().st_size
            output.add(file, Outcome(0, [], "it is empty") if is_broken else Outcome(0, ranked))
    return [file.name for file in lacking]


def records(out):
    if out.endswith(".jsonl"):
        return [json.loads(line) for line in Path(out).read_text("utf-8-sig").splitlines()]
    with Path(out).open(newline="", encoding="utf-8-sig") as file:
        return [{key: cell for key, cell in row.items() if cell} for row in csv.DictReader(file)]


def captions(out):
    if out == "sidecars":
        return [path.read_text().strip() for path in sorted(Path("v").glob("*.txt"))]
    ordered = sorted(records(out), key=lambda record: record["file_name"])
    return [record["caption"] for record in ordered if "caption" in record]


def correct(out, old, new):
    path = Path(f"v/{old[-1]}.txt" if out == "sidecars" else out)
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("out", EVERY)
def test_a_run_goes_on_and_a_finished_one_touches_nothing(out):
    caption(out, stop_after=1)
    assert caption(out) == ["b.mp4", "c.mp4"]
    before = {path: path.stat().st_mtime_ns for path in Path("v").iterdir()}
    assert caption(out) == []
    assert {path: path.stat().st_mtime_ns for path in Path("v").iterdir()} == before
    assert captions(out) == ["about a", "about b", "about c"]


@pytest.mark.parametrize("out", FILES)
def test_a_kill_at_any_byte_of_the_file_or_its_journal(out):
    Path("v/b.mp4").rename("v/é\n,b.mp4")
    Path("v/c.mp4").write_text('two\n"lines"')
    path, journal = Path(out), Path(out).with_name(f".{Path(out).name}.vidcap")
    caption(out, stop_after=2)
    first_two, their_entries = path.read_bytes(), journal.read_bytes()
    caption(out)
    whole, entries, expected = path.read_bytes(), journal.read_bytes(), records(out)
    cases = [(whole[:end], entries) for end in range(len(whole))]
    cases += [(first_two, entries[:end]) for end in range(len(their_entries), len(entries), 20)]
    for content, noted in cases:
        path.write_bytes(content), journal.write_bytes(noted)
        caption(out)
        assert records(out) == expected, content
        assert len(caption(out, replace=True, stop_after=0, beam=1)) == 3  # all are known as ours


@pytest.mark.parametrize("out", FILES)
def test_a_failure_is_tried_again_and_has_one_record(out):
    Path("v/b.mp4").write_text("")
    for expected in (["a.mp4", "b.mp4", "c.mp4"], ["b.mp4"]):
        assert caption(out) == expected
        first, *others = records(out)
        assert first == {"file_name": "b.mp4", "error": "it is empty"} and len(others) == 2
    Path("v/b.mp4").write_text("mended")
    Path("v/d.mp4").touch()
    caption(out)
    Path("v/d.mp4").unlink()
    assert caption(out) == [] and len(records(out)) == 3
    assert captions(out) == ["about a", "mended", "about c"]


@pytest.mark.parametrize("out", EVERY)
def test_a_changed_video_is_captioned_again_and_a_copied_one_is_not(out):
    caption(out)
    Path("v").rename("old")
    shutil.copytree("old", "v", copy_function=shutil.copyfile)
    assert caption(out) == []
    times = Path("v/a.mp4").stat()
    Path("v/a.mp4").write_text("ABOUT A")
    os.utime("v/a.mp4", ns=(times.st_atime_ns, times.st_mtime_ns + 1))
    assert caption(out) == ["a.mp4"]
    assert captions(out) == ["ABOUT A", "about b", "about c"]


@pytest.mark.parametrize("out", EVERY)
def test_other_settings_and_models_are_refused_or_replace_all(out):
    caption(out, beam=2)
    with pytest.raises(VidcapError, match=r"\(model, beam: 2\).*--replace"):
        caption(out, beam=1)
    caption(out, beam=1, replace=True, stop_after=1)
    assert captions(out) == ["about a!"]
    assert caption(out, beam=1, replace=True) == ["b.mp4", "c.mp4"]
    Path("model/seed-1.safetensors").write_text("trained again")
    with pytest.raises(VidcapError, match="other model files"):
        caption(out, beam=1)


@pytest.mark.parametrize("out", EVERY)
def test_a_replacement_that_gives_no_caption_loses_none(out):
    caption(out)
    Path("v/a.mp4").write_text("")
    caption(out, beam=1, replace=True, stop_after=1)
    assert captions(out) == ["about a", "about b", "about c"]
    caption(out, beam=1, replace=True)
    assert captions(out) == ["about b!", "about c!"]
    assert out == "sidecars" or records(out)[0]["error"]


def test_replacing_needs_every_video_of_the_file():
    caption(FILES[0])
    with pytest.raises(VidcapError, match=r"b\.mp4, c\.mp4\. Give those videos too"):
        caption(FILES[0], [Path("v/a.mp4")], beam=1, replace=True)


@pytest.mark.parametrize("out", EVERY)
def test_a_corrected_caption_outlasts_everything(out, capsys):
    caption(out)
    correct(out, "about c", "about")
    Path("v/c.mp4").write_text("another video")
    assert caption(out, beam=1, replace=True) == ["a.mp4", "b.mp4"]
    assert captions(out) == ["about a!", "about b!", "about"]
    assert "c.mp4 has changed, but keeps its caption" in capsys.readouterr().err


@pytest.mark.parametrize("out", FILES)
def test_a_file_that_is_not_ours_is_left(out):
    caption(out)
    ours = Path(out).read_text()
    for name, text in [(out, "my notes"), (out.replace("out", "mine"), ours)]:
        Path(name).write_text(text)
        with pytest.raises(VidcapError, match="ame another file"):
            caption(name, replace=True)
        assert Path(name).read_text() == text
    assert not list(Path("v").glob(".mine*"))


@pytest.mark.parametrize(("out", "slip"), [(FILES[0], 'a "b" c'), (FILES[1], "a, b, c")])
def test_a_slip_in_the_last_line_is_not_taken_for_a_tear(out, slip):
    caption(out)
    Path(out).write_text(text := Path(out).read_text().replace("about c", slip).rstrip())
    with pytest.raises(VidcapError, match="record 3"):
        caption(out)
    assert Path(out).read_text() == text


@pytest.mark.parametrize("out", EVERY)
@pytest.mark.parametrize("end", [b"\r", b"\r\n"])
def test_other_line_ends_change_no_caption(out, end):
    caption(out, stop_after=2)
    path = Path("v/a.txt" if out == "sidecars" else out)
    path.write_bytes(path.read_bytes().replace(b"\n", end))
    assert caption(out) == ["c.mp4"]
    assert caption(out, beam=1, replace=True) == ["a.mp4", "b.mp4", "c.mp4"]


def test_a_table_whose_header_was_sorted_away_is_refused_and_kept():
    caption("v/out.csv")
    path = Path("v/out.csv")
    path.write_bytes(in_order := b"".join(sorted(path.read_bytes().splitlines(keepends=True))))
    with pytest.raises(VidcapError, match="headers"):
        caption("v/out.csv")
    assert path.read_bytes() == in_order


def test_a_table_that_a_spreadsheet_saved_again():
    out = FILES[1]
    caption(out, stop_after=2)
    Path(out).write_bytes(
        text := b'\xef\xbb\xbfok,caption,file_name\r\n,"about a",a.mp4\r\nyes,about b,b.mp4\r\n,,'
    )
    assert caption(out, beam=1, replace=True) == ["a.mp4", "c.mp4"]
    assert [record for record in records(out) if record] == [
        {"ok": "yes", "caption": "about b", "file_name": "b.mp4"},
        {"caption": "about a!", "file_name": "a.mp4"},
        {"caption": "about c!", "file_name": "c.mp4"},
    ]
    assert Path(out).read_bytes().startswith(text[:20])


@pytest.mark.parametrize("out", FILES)
def test_odd_names_are_one_record_each_for_the_readers_that_datasets_uses(out):
    names = ["-x.mp4", "=1+1.mp4", "a\nb.mp4", "a\rb.mp4", 'a",b.mp4', "a\u2028b.mp4"]
    files = [Path("v", name) for name in [*names, os.fsdecode(b"caf\xe9.mp4"), "broken.mp4"]]
    for file in files:
        file.write_text("" if file.stem == "broken" else "=SUM(A1)")
    caption(out, files, best=2)
    assert caption(out, files, best=2) == ["broken.mp4"]
    table = pd.read_csv(out) if out == FILES[1] else pyarrow.json.read_json(out).to_pandas()
    assert [*map(os.path.normpath, table.file_name)] == ["broken.mp4", *names, "caf%E9.mp4"]
    assert len(records(out)) == len(files) and table.best[1:].notna().all()
    if out == FILES[1]:
        assert not [cell for row in records(out) for cell in row.values() if cell[0] in "=-+@"]


def test_names_lead_from_the_outputs_folder_through_links():
    Path("deep/down").mkdir(parents=True)
    Path("link").symlink_to("deep/down")
    caption("link/out.jsonl", [Path("v/a.mp4"), Path("v/a.mp4").absolute()])
    (record,) = records("link/out.jsonl")
    assert Path("link", record["file_name"]).samefile("v/a.mp4")


def test_a_second_run_on_one_file_is_refused():
    first = RecordFile(Path(FILES[0]), CaptionerSpec(Path("model")), False)
    with first, pytest.raises(VidcapError, match="another vidcap is writing"):
        caption(FILES[0])


def test_sidecars_leave_a_persons_and_tell_twins_apart():
    Path("v/c.txt").write_text("mine")
    Path("v/b.avi").write_text("the other b")
    Path("v/broken.mp4").touch()
    caption("sidecars", [Path("v/b.mp4")])
    caption("sidecars")
    Path("v/a.avi").write_text("a later twin")
    assert caption("sidecars") == ["a.avi", "broken.mp4"]
    assert {path.name: path.read_text() for path in Path("v").glob("*.txt")} == {
        "a.txt": "about a\n",
        "a.avi.txt": "a later twin\n",
        "b.avi.txt": "the other b\n",
        "b.mp4.txt": "about b\n",
        "c.txt": "mine",
    }
    Path("v/a.txt").unlink()  # as after a kill between the journal and the sidecar
    assert caption("sidecars") == ["a.mp4", "broken.mp4"]


@pytest.mark.parametrize("out", EVERY)
def test_a_run_that_the_last_release_began_goes_on(out):
    name, text, checksum = {
        FILES[0]: ("a.mp4", '{"file_name": "a.mp4", "caption": "about a"}\n', "e17623464f415961"),
        FILES[1]: ("a.mp4", "file_name,caption,error\na.mp4,about a,\n", "e17623464f415961"),
        "sidecars": ("a.txt", "about a\n", "c8f3e974909330c4"),
    }[out]
    Path("v/a.txt" if out == "sidecars" else out).write_text(text)
    entry = {"name": name, "video": "a.mp4", "checksum": checksum, "system": "4315bdbe8278348b"}
    entry |= {"settings": "model", "stamp": "", "sha256": sha256(b"about a").hexdigest()}
    Path(f"v/.{Path(out).name}.vidcap").write_text(json.dumps(entry | {"text": text}) + "\n")
    assert caption(out) == ["b.mp4", "c.mp4"]
    assert caption(out, beam=1, replace=True) == ["a.mp4", "b.mp4", "c.mp4"]


def test_a_trained_plugin_is_the_model_that_the_last_release_took_it_for():
    folder = Path(__file__).parents[1] / "released/plugin/model"
    assert CaptionerSpec(folder).key() == "0c75b121303911ec"


@pytest.mark.parametrize("out", FILES)
def test_a_file_saved_in_another_encoding_is_refused_and_kept(out):
    Path("v/a.mp4").write_text("a café")
    caption(out, stop_after=2)
    Path(out).write_bytes(saved := Path(out).read_text().encode("cp1252"))
    with pytest.raises(VidcapError, match="no longer UTF-8"):
        caption(out)
    assert Path(out).read_bytes() == saved


def cut(out, refused=(), mark="", every=2, replace=False):
    """Each video has three stretches, and its second is blank. Return those that were cut."""
    spec = CaptionerSpec(Path("model"), cutting=Cutting(every))
    if out == "sidecars":
        output = Sidecars(spec, replace, ".vtt", lambda _, o: str([c.error for c in o.clips]))
    else:
        output = RecordFile(Path(out), spec, replace)

    def stretch(file, number):
        error = BLANK if number == 1 else "refused" if (file.stem, number) in refused else None
        best = [] if error else [{"caption": f"é {file.stem}{number}{mark}", "score": 0}]
        return Outcome(0, best, error, (float(every * number), every * (number + 1.0)))

    with output:
        lacking = output.lacking([Path("v/a.mp4"), Path("v/b.mp4")])
        for file in output.with_versions_taken(lacking):
            output.add(file, Outcome(0, [], stretches=tuple(stretch(file, n) for n in range(3))))
    return [file.stem for file in lacking]


def stretches(out):
    return sorted((r["file_name"], float(r["start"]), r.get("caption", "")) for r in records(out))


@pytest.mark.parametrize("out", FILES)
def test_no_stretch_is_missing_or_doubled_after_a_kill_at_any_byte(out):
    cut(out)
    journal = Path(f"v/.{Path(out).name}.vidcap")
    whole, entries, expected = Path(out).read_bytes(), journal.read_bytes(), stretches(out)
    assert len(expected) == 6
    for end in range(len(whole)):
        Path(out).write_bytes(whole[:end]), journal.write_bytes(entries)
        cut(out)
        assert stretches(out) == expected, whole[:end]
        assert cut(out) == []


@pytest.mark.parametrize("out", FILES)
def test_a_failed_stretch_is_tried_again_and_its_neighbours_stay_ours(out):
    cut(out, refused=[("b", 2)])
    assert cut(out, mark="!") == ["b"]
    assert [text for *_, text in stretches(out)[3:]] == ["é b0", "", "é b2!"]
    with pytest.raises(VidcapError, match="--every: 2"):
        cut(out, every=3)
    cut(out, every=3, replace=True)
    assert [start for _, start, _ in stretches(out)] == [0, 3, 6] * 2


@pytest.mark.parametrize("out", FILES)
def test_a_stretch_that_a_person_moved_or_corrected_stays(out):
    cut(out)
    Path(out).write_text(Path(out).read_text().replace("6.0", "5.5", 1).replace("é b0", "mine"))
    assert cut(out) == []
    Path("v/b.mp4").write_text("another video")
    assert cut(out, mark="!") == ["b"]
    assert [text for *_, text in stretches(out)] == ["é a0", "", "é a2", "mine", "", "é b2!"]


def test_subtitles_with_a_failed_stretch_are_made_again_beside_other_sidecars():
    caption("sidecars")
    cut("sidecars", refused=[("a", 0), ("b", 0)])
    Path("v/b.vtt").write_text("mine")
    assert cut("sidecars", refused=[("a", 0), ("a", 2)]) == ["a"]
    assert Path("v/a.vtt").read_text() == str(["refused", BLANK, None])
    assert cut("sidecars") == ["a"] and cut("sidecars") == caption("sidecars") == []
    assert Path("v/a.vtt").read_text() == str([None, BLANK, None])
