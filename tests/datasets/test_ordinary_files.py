"""Tables as pandas, NumPy and spreadsheets write them, and the limits on what is read."""

import codecs
import csv
import json
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidcap import VidcapError, read_dataset
from vidcap.catalog.reading import ReadParams
from vidcap.config.params import load_params
from vidcap.reading.predictions import read_predictions, read_references
from vidcap.reading.reader import Reader

RIGHT = {"a": ("a dog runs", 'it\'s a café, "open"'), "b": ("a cat sits", "the cat naps")}
LONG = pandas.DataFrame(
    [(id, caption) for id in RIGHT for caption in RIGHT[id]], columns=["video", "caption"]
)
LISTED = pandas.DataFrame({"video": [*RIGHT], "caption": [*map(list, RIGHT.values())]})

words = st.text("abé'\"\\,;[]() .", min_size=1, max_size=8).map(lambda text: f"x{text}x")
sentences = st.lists(words, min_size=2, max_size=9).map(lambda w: " ".join(" ".join(w).split()))


def read(name=None, text=None, **options):
    if text is not None:
        Path(name).write_text(text)
    return {clip.id: clip.captions for clip in read_dataset("table", ".", **options).clips}


def captions_in_cell(text):
    return read_references([{"video": "a", "caption": text}])["a"]


@given(st.lists(sentences, min_size=1, max_size=6))
def test_a_printed_list_is_its_captions(captions):
    array = np.array(captions)
    for text in (
        *(
            str(captions),
            str(tuple(captions)),
            json.dumps(captions),
            json.dumps(captions, indent=1),
        ),
        *(str(array), repr(array), str(array.astype(object)), repr(array.astype(object))),
        *(str(list(array)), str([{"caption": caption} for caption in captions])),
        str([caption.split() for caption in captions]),
    ):
        assert captions_in_cell(text) == captions, text


@pytest.mark.parametrize(
    "text", ["[music] a man sings [applause]", '("Hi") he says (twice)', "[1]"]
)
def test_brackets_alone_make_no_list(text):
    assert captions_in_cell(text) == [text]


def test_a_list_that_numpy_cut_short_is_refused():
    with pytest.raises(VidcapError, match="cut short"):
        captions_in_cell(str(np.array(["a dog"] * 2000)))


@given(
    st.dictionaries(
        st.sampled_from("abc"), st.lists(sentences, min_size=1, max_size=4), min_size=1
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([list, np.array]),
)
def test_what_pandas_writes_is_read_back(clips, separator, encoding, kind):
    frame = pandas.DataFrame({"Video ID": [*clips], "Captions": [*map(kind, clips.values())]})
    frame.to_csv("t.csv", sep=separator, encoding=encoding)
    assert read() == {id: tuple(captions) for id, captions in clips.items()}
    assert read_references(Path("t.csv")) == clips


@given(st.text('ab,"\n\t[]{}:1 ', max_size=40), st.sampled_from(["csv", "json", "jsonl", "txt"]))
def test_any_text_is_read_or_refused_with_a_message(text, suffix):
    path = Path(f"any.{suffix}")
    for start in ("", "video,caption\n", '{"video":'):
        path.write_text(start + text)
        try:
            references = read_references(path)
        except VidcapError as error:
            assert path.name in str(error)
        else:
            assert all(isinstance(c, str) and c for cs in references.values() for c in cs)


@pytest.mark.parametrize("orient", ["records", "split", "index", "columns", "values", "table"])
@pytest.mark.parametrize("frame", [LONG, LISTED, LISTED.set_index("video")], ids=[*"123"])
def test_each_of_pandas_orientations(frame, orient):
    if "video" not in frame and orient in ("records", "values"):  # those leave the index out
        frame = frame.reset_index()
    assert read("t.json", frame.to_json(orient=orient)) == RIGHT


def test_other_layouts_of_json():
    assert read("t.json", json.dumps(LONG.to_dict("list"))) == RIGHT
    assert read("t.json", LONG.to_json(orient="records", lines=True)) == RIGHT
    assert read("t.json", '{"video": "a", "caption": "a dog"}\n') == {"a": ("a dog",)}
    assert read("t.json", '{"7": {"caption": "a dog"}}') == {"7": ("a dog",)}


def test_tokens_are_one_caption_unless_the_file_has_lists_of_sentences():
    assert read("t.json", '{"a": ["a", "dog"], "b": ["cat"]}') == {"a": ("a dog",), "b": ("cat",)}
    assert read("t.json", '{"a": [["a", "dog"], ["it", "runs"]]}') == {"a": ("a dog", "it runs")}
    assert read("t.json", '{"a": ["run", "jog"], "b": ["a cat"]}')["a"] == ("run", "jog")
    assert len(read("t.json", '{"a": ["一只狗在草地上跑", "狗在跑"]}')["a"]) == 2
    assert read_predictions({"a": ["a", "dog"]}) == {"a": "a dog"}


@pytest.mark.parametrize("names", [("Caption 1", "Caption 2"), ("caption", "caption.1")])
def test_numbered_columns_are_all_read(names):
    records = [{"file": id, **dict(zip(names, RIGHT[id], strict=True))} for id in RIGHT]
    frame = pandas.DataFrame([*records, {"file": "c", names[0]: "only one"}])
    right = RIGHT | {"c": ("only one",)}
    assert read("t.json", json.dumps(frame.to_dict("records"))) == right
    assert read("t.csv", frame.to_csv()) == right


def test_dataset_columns_settles_what_is_ambiguous():
    with pytest.raises(VidcapError, match=r"'caption', 'description'.*\n.*dataset\.columns"):
        read("t.csv", "id,name,caption,description\n1,a,a dog,it runs")
    assert read(columns={"caption": "description"}) == {"1": ("it runs",)}
    both = {"video": "name", "caption": ["caption", "description"]}
    assert read(columns=both) == {"a": ("a dog", "it runs")}
    with pytest.raises(VidcapError, match="names 'part', which it lacks"):
        read(columns=both | {"split": "part"})


def test_a_caption_may_have_two_lines_but_not_swallow_rows():
    assert read("t.csv", 'video,caption\na,"a dog\nruns, barks"') == {"a": ("a dog runs, barks",)}
    for rows in ('a;"a dog\nb;a cat"', 'a;"a dog\nmy clip.mp4;a cat\nc;he says hi"'):
        with pytest.raises(VidcapError, match="row 2: a quotation mark"):
            read("t.csv", f"video;caption\n{rows}")


@pytest.mark.parametrize("order", ["le", "be"])
def test_a_byte_order_mark_wins_over_a_stated_encoding(order):
    mark = getattr(codecs, f"BOM_UTF16_{order.upper()}")
    Path("t.txt").write_bytes(mark + LONG.to_csv(sep="\t").encode(f"utf-16-{order}"))
    assert read() == read(encoding="cp1252") == RIGHT


def test_excel_and_parquet():
    LISTED.assign(pixels=b"\0").to_parquet("t.parquet")
    assert read() == RIGHT
    Path("t.parquet").unlink()
    book = openpyxl.Workbook()
    book.active.append(["Notes on the captions"])
    sheet = book.create_sheet("Mine")
    for row in (["A title"], [], ["Video", "Caption"], *LONG.values.tolist(), [], [7, "a bird"]):
        sheet.append(row)
    book.save("t.xlsx")
    Path("~$t.xlsx").write_text("Excel's lock")
    assert read() == RIGHT | {"7": ("a bird",)}
    book.copy_worksheet(sheet)
    book.save("t.xlsx")
    with pytest.raises(VidcapError, match="several sheets"):
        read()
    for name in ("t.xlsx", "t.parquet"):
        with pytest.raises(VidcapError, match="is not a whole"):
            read(name, "video,caption", annotations=name)


@pytest.mark.parametrize("table", ["t.csv", "captions.txt"])
def test_split_lists_by_other_names_and_of_paths(table, capsys):
    lists = {"train_ids.txt": "C:\\videos\\a.mp4", "Dev.txt": "b", "test.txt": "/data/c.avi"}
    for name, entry in lists.items():
        Path(name).write_text(entry)
    Path(table).write_text("video,caption\na,a dog\n2024/b,a cat\nc,a man")
    assert [clip.split for clip in read_dataset("table", ".").clips] == ["train", "val", "test"]
    read(table, "video,caption,split\na,a dog,test")
    assert "Dev.txt is not used" in capsys.readouterr().err


def test_decomposed_accents_equal_composed_ones():
    Path("t.json").write_text(unicodedata.normalize("NFD", '{"été": "a café"}'))
    assert read_references(Path("t.json")) == {"été": ["a café"]}
    assert read() == {"été": ("a café",)}


@pytest.mark.parametrize("name", ["p.txt", "p.csv", "p.tsv"])
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_predictions_without_a_header(name, separator):
    Path(name).write_text(f"a.avi{separator}a dog, running\n\nb{separator}a cat\n")
    assert read_predictions(Path(name)) == {"a": "a dog, running", "b": "a cat"}
    with Path(name).open("w") as file:
        csv.writer(file).writerow(["my clip.mp4", 'he says "hi", twice'])
    assert read_predictions(Path(name)) == {"my clip": 'he says "hi", twice'}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.json", '{"a": "one dog", "a": "two"}', "'a' is repeated"),
        (
            "t.jsonl",
            '{"id": 1, "text": "a"}\n{"id": 2, "text": "a", "text": "b"}',
            "line 2: the key",
        ),
        ("t.json", "[" * 200 + "]" * 200, "limit of 100 levels"),
        ("t.json", "[" * 10**6, "limit of 100 levels"),
        ("t.json", f'{{"a": {"1" * 9000}}}', "not valid JSON"),
        ("t.csv", "video,caption\na," + "x" * 10**6, "a cell is too long"),
        ("params.yaml", "a: " + "[" * 5000, "limit of 100 levels"),
        ("params.yaml", "x: &x {a: 1}\ntrain: {<<: *x, epochs: 1, epochs: 2}", "'epochs' is rep"),
        ("params.yaml", "dataset: {format: demo, root: d}\nfeatures: {2024: {}}", '"2024"'),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_refused_names_its_cause(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(VidcapError, match=message):
        load_params(Path(name)) if name == "params.yaml" else read()


def test_a_huge_file_is_refused_unread():
    with Path("t.csv").open("wb") as file:
        file.truncate(500 * 10**6)
    with pytest.raises(VidcapError, match="500 MB is past the limit of 400"):
        read()


def test_a_list_of_ids_is_not_taken_for_empty_predictions():
    Path("p.csv").write_text("a\nb\n")
    with pytest.raises(VidcapError, match="has one column"):
        read_predictions(Path("p.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "['a cat naps', nan, 'a dog runs']",
        "[None 'a cat naps' None 'a dog runs']",
        "[b'a cat naps' b'a dog runs']",
        "[u'a cat naps', u'a dog runs']",
        "{'a dog runs', 'a cat naps'}",
        str(pandas.array(["a cat naps", None, "a dog runs"], dtype="string")),
    ],
)
def test_other_ways_to_print_a_list(text):
    assert captions_in_cell(text) == ["a cat naps", "a dog runs"]


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_arrays_and_tuples_from_python_are_lists(kind):
    for cell in (kind(["a", "dog"]), [kind(["a", "dog"])], kind(["a dog"])):
        assert read_references({"a": cell}) == {"a": ["a dog"]}
        assert read_references([{"video": "a", "caption": cell}]) == {"a": ["a dog"]}


def test_a_rare_token_with_a_space_leaves_the_rest_tokens():
    tokens = {f"v{n}": ["a", "dog", "runs"] for n in range(9)} | {"a": ["in", "New York"]}
    assert read_predictions(tokens)["a"] == "in New York"
    assert read_predictions({"a": [["a", "man", "in", "New York"]]}) == {"a": "a man in New York"}
    assert read_references({"a": ["狗在跑", "一只狗在叫"]}) == {"a": ["狗在跑", "一只狗在叫"]}


@pytest.mark.parametrize("orient", ["split", "index", "columns", "table"])
def test_a_video_column_wins_over_the_labels_of_rows(orient):
    assert read("t.json", LONG.rename(index="row {}".format).to_json(orient=orient)) == RIGHT


def test_a_series_and_numbered_captions_are_named_by_their_labels():
    assert read("t.json", LISTED.set_index("video").caption.to_json(orient="split")) == RIGHT
    assert read("t.json", '{"a": {"id": 1, "caption": "a dog"}}') == {"a": ("a dog",)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('video,caption\nclip one,"a dog\nclip two,a cat"', "a quotation mark is stray"),
        ('video,caption\na, "a dog\nb, a cat"', "a quotation mark is stray"),
        ("video,captions,,split\na,a dog,it barks,train", "needs a header"),
        ("video,caption\na,a dog\n".encode("utf-16-le").decode(), "dataset.encoding"),
    ],
)
def test_a_table_that_would_lose_captions_is_refused(text, message):
    with pytest.raises(VidcapError, match=message):
        read("t.csv", text)


def test_half_an_emoji_is_refused_with_its_record():
    with pytest.raises(VidcapError, match="record 1: a caption holds half"):
        read("t.json", r'[{"video": "a", "caption": "a dog \ud83d"}]')


@pytest.mark.parametrize(
    "text",
    [
        'a,"a dog, running",good',
        "a,a dog,0.91\nb,a cat,-2e-3",
        "a,a dog,test\nb,a cat,my model",
        "a,a dog,test\nb,a cat,",
        "a,a dog, running\nb,a cat,sitting\n",
        "a, a dog, good",
        "a\ta dog\t0.93\nb\ta cat",
        "a;a dog;0.93",
        "a a dog 0.93\nb a cat 0.71",
    ],
)
@pytest.mark.parametrize("name", ["p.csv", "p.txt"])
def test_a_third_column_is_no_part_of_a_prediction(text, name):
    Path(name).write_text(text)
    with pytest.raises(VidcapError, match=r"(?s)3 columns need a header.*columns.caption='2'"):
        read_predictions(Path(name))
    second = Reader("predictions", ReadParams(columns={"caption": "2"}))
    assert read_predictions(Path(name), second)["a"] in ("a dog", "a dog, running")


def test_a_prediction_keeps_its_own_commas():
    Path("p.csv").write_text("a,a dog, running\nb,a cat, sitting\n")
    assert read_predictions(Path("p.csv")) == {"a": "a dog, running", "b": "a cat, sitting"}


@pytest.mark.parametrize(
    "caption", ["a man wins 1,000 dollars", "人在跑,然后跳", "a dog, running,"]
)
def test_these_commas_start_no_column(caption):
    Path("p.csv").write_text(f"a,{caption}", "utf-8")
    assert read_predictions(Path("p.csv"))["a"].replace(", ", ",") == (
        caption.replace(", ", ",").rstrip(",")
    )


def test_split_lists_with_joined_names_and_one_that_is_left_over(capsys):
    lists = {
        "trainlist01.txt": "[HD] a.mp4",
        "valIds.txt": "b",
        "test.lst": "c",
        "eval_ids.txt": "",
    }
    for name, entry in lists.items():
        Path(name).write_text(entry)
    Path("t.csv").write_text("video,caption\n[HD] a,a dog\nb,a cat\nc,a man")
    assert [clip.split for clip in read_dataset("table", ".").clips] == ["train", "val", "test"]
    assert "eval_ids.txt is not used" in capsys.readouterr().err


def test_a_decomposed_header_and_excels_line_break():
    book = openpyxl.Workbook()
    book.active.append([unicodedata.normalize("NFD", "vidéo"), "caption"])
    book.active.append(["a", "a dog_x000D_\nruns"])
    book.save("t.xlsx")
    assert read(columns={"video": "vidéo"}) == {"a": ("a dog runs",)}
