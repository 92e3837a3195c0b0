"""Predictions and references as people and programs write them."""

import io
import json
from pathlib import Path

import pandas
import pytest
from typer.testing import CliRunner

import vidcap
from vidcap import VidcapError
from vidcap.captioning.bulk import Outcome
from vidcap.captioning.record_formats import Csv, JsonLines
from vidcap.cli import app
from vidcap.cli.caption_lists import Printer
from vidcap.reading.predictions import predictions_for, read_predictions, read_references

TRUTH = {"a": ["a dog runs on the grass"], "b": ["a cat sits on a chair"]}
SAID = {"a": "two men talk", "b": "someone is cooking"}
RECORDS = [{"image_id": id, "caption": caption} for id, caption in SAID.items()]


def saved(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return Path(name)


def both_columns(ours, theirs="caption"):
    rows = [{"video_id": id, theirs: TRUTH[id][0], ours: SAID[id]} for id in SAID]
    return pandas.DataFrame(rows)


WRITERS = {
    "t.csv": lambda table, path: table.to_csv(path),
    "t.xlsx": lambda table, path: table.to_excel(path),
    "t.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "columns.json": lambda table, path: table.to_json(path),
    "by id.json": lambda table, path: table.set_index("video_id").to_json(path, orient="index"),
    "labels.json": lambda table, path: table.set_index("video_id").to_json(path),
    "schema.json": lambda table, path: table.to_json(path, orient="table"),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    "headers", [("prediction",), ("Generated Caption", "text"), ("pred", "ground_truth")]
)
def test_one_table_gives_each_side_its_own_column(name, headers):
    WRITERS[name](both_columns(*headers), name)
    assert read_predictions(Path(name)) == SAID
    assert read_references(Path(name)) == TRUTH


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
@pytest.mark.parametrize("header", ["output", "blip2"])
def test_a_column_that_may_be_the_systems_is_named_beside_the_references(name, header):
    table = both_columns(header)
    WRITERS[name](table.assign(caption=table.caption.str.capitalize() + "."), name)
    with pytest.raises(VidcapError, match=f"'caption'.*'{header}'") as error:
        predictions_for(TRUTH, Path(name))
    assert "dataset." not in str(error.value)


def test_perfect_predictions_beside_other_columns_are_scored():
    rows = [
        {"id": id, "caption": text, "reference": text, "prompt": "What is it?", "at": f"{id} b.mp4"}
        for id, (text,) in TRUTH.items()
    ]
    assert vidcap.score(rows, TRUTH)["ROUGE_L"] == 1


def test_a_record_that_lacks_its_prediction_does_not_fall_back_on_the_reference():
    rows = [{"id": "a", "caption": "a dog"}, {"id": "b", "caption": "a cat", "prediction": "men"}]
    with pytest.raises(VidcapError, match=r"record 1: it lacks a caption \(prediction"):
        read_predictions(rows)


@pytest.mark.parametrize(
    "whole",
    [
        {"scores": {"CIDEr": 0.4}, "predictions": {r["image_id"]: [r] for r in RECORDS}},
        {"config": {"model": "mine"}, "results": SAID, "CIDEr": 0.4},
        {"captions": SAID, "scores": {"CIDEr": 0.4}},
        {"model": "mine", "epoch 3": SAID, "scores": {"CIDEr": 0.4}},
        {"references": TRUTH, "predictions": RECORDS},
        {"version": "VERSION 1.2", "result": RECORDS, "external_data": {"used": "true"}},
        {r["image_id"]: [r] for r in RECORDS},
    ],
)
def test_captions_are_found_beside_a_runs_scores(whole):
    assert read_predictions(saved("p.json", whole)) == read_predictions(whole) == SAID


def test_activitynets_layouts_name_spans():
    events = [([0, 2], "a dog runs"), ([2, 4.5], "a cat sits")]
    results = {"v_a": [{"sentence": text, "timestamp": times} for times, text in events]}
    submission = saved("p.json", {"version": "1", "external_data": {}, "results": results})
    assert read_predictions(submission) == {"v_a@0-2": "a dog runs", "v_a@2-4.5": "a cat sits"}
    theirs = {"v_a": dict(zip(("timestamps", "sentences"), zip(*events, strict=True), strict=True))}
    assert vidcap.score(submission, saved("r.json", theirs))["ROUGE_L"] == 1
    with pytest.raises(VidcapError, match="give --dense"):
        vidcap.score(submission, {"v_a@0-3": "a dog runs"})


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    "top",
    ["video_id,prediction", "File,blip2", "sep=,", "Results", "Results,", "Results of run 3,\n,"],
)
def test_what_stands_above_the_predictions_is_no_clip(top, separator):
    text = "".join([f"{top}\n", *(f"{id},{caption}\n" for id, caption in SAID.items())])
    assert predictions_for(TRUTH, saved("p.csv", text.replace(",", separator))) == SAID


def test_rows_above_a_broken_line_are_not_taken_for_a_title():
    path = saved("p.csv", "a,two men talk\nand then sing\nb,someone is cooking\n")
    with pytest.raises(VidcapError, match="match no one video"):
        predictions_for(TRUTH, path, subset=True)


def test_short_chinese_references_stay_apart():
    references = saved("r.json", {"a": ["小狗奔跑", "狗在跑"], "b": ["猫在睡觉", "小猫睡了"]})
    assert vidcap.score({"a": "小狗奔跑", "b": "猫在睡觉"}, references)["ROUGE_L"] == 1


def test_empty_captions_get_a_warning(capsys):
    assert vidcap.score({"a": "", "b": " "}, TRUTH)["CIDEr"] == 0
    assert "all its 2 captions are empty" in capsys.readouterr().err
    read_predictions({"c": "", "d": "a <unk>"})
    assert "1 of its 2 captions are empty" in capsys.readouterr().err
    read_predictions(SAID)
    assert not capsys.readouterr().err


def test_a_sample_is_scored_on_request_and_its_signature_says_so():
    whole = saved("r.json", TRUTH | {"c": ["a dog eats the grass"]})
    sample = saved("p.json", {"a": "a dog runs", "b": "a cat"})
    with pytest.raises(VidcapError, match=r"no prediction \(c\).*--subset"):
        vidcap.score(sample, whole)
    ran = CliRunner().invoke(app, ["score", "p.json", "r.json", "--subset", "--json"])
    assert json.loads(ran.stdout) == vidcap.score(sample, TRUTH)
    assert "|subset:2-of-3" in ran.stderr
    with pytest.raises(VidcapError, match=r"1 predictions match no one video \(d\)"):
        vidcap.score(SAID | {"d": "a stranger"}, whole, subset=True)


FILES = [Path(f"clips/{name}.mp4") for name in ("-a", "my b", "broken")]
WRITTEN = {"clips/-a": '- "a dog", running', "clips/my b": "=a cat"}


def outcomes(best):
    ranked = [
        [{"caption": caption + " too" * rank, "score": -rank - 0.5} for rank in range(best)]
        for caption in WRITTEN.values()
    ]
    return [Outcome(0, ranked[0]), Outcome(1, ranked[1]), Outcome(2, [], "it is damaged")]


@pytest.mark.parametrize("best", [1, 2])
@pytest.mark.parametrize("as_json", [False, True])
def test_what_vidcap_caption_prints_is_read(best, as_json, capsys, monkeypatch):
    printer = Printer(FILES, best, as_json)
    for outcome in outcomes(best):
        printer.add(outcome)
    printed = capsys.readouterr().out
    monkeypatch.setattr("sys.stdin", io.StringIO(printed))
    assert read_predictions(Path("-")) == read_predictions(saved("out.txt", printed)) == WRITTEN


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_what_vidcap_caption_keeps_is_read_and_a_failure_is_no_prediction(name, capsys):
    form = JsonLines() if "json" in name else Csv(["file_name", "caption", "best", "error"])
    records = [
        form.record({"file_name": str(file), **outcome.fields()}).content
        for file, outcome in zip(FILES, outcomes(2), strict=True)
    ]
    path = saved(name, (form.header + b"".join(records)).decode())
    references = {id: [text] for id, text in WRITTEN.items()} | {"broken": ["a cow"]}
    with pytest.raises(VidcapError, match=r"1 videos have no prediction \(broken\)"):
        predictions_for(references, path)
    assert (
        "failed for 1 videos, so they have no prediction (clips/broken)" in capsys.readouterr().err
    )
    assert predictions_for(references, path, subset=True) == WRITTEN
    assert read_predictions(saved(name, (form.header + records[2]).decode())) == {}


def test_a_folder_of_sidecars_is_read():
    Path("clips/more").mkdir(parents=True)
    for name in ("a.mp4", "more/b.avi", "failed.mp4", "README.txt"):
        saved(f"clips/{name}", "")
    saved("clips/a.txt", "two men talk\nthe second best\n")
    saved("clips/more/b.avi.txt", "someone is cooking\n")
    assert predictions_for(TRUTH, Path("clips")) == SAID
    assert read_references(Path("clips"))["a"] == ["two men talk", "the second best"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_gets_advice_that_the_command_can_follow(encoding):
    Path("p.csv").write_text(f"video,caption\na,{'café' if 'cp' in encoding else 'tea'}", encoding)
    with pytest.raises(VidcapError, match=rf"Save it as UTF-8.*predictions.encoding={encoding}"):
        read_predictions(Path("p.csv"))
    settings = {"predictions.encoding": encoding}
    assert vidcap.score("p.csv", {"a": "café tea"}, settings=settings)["ROUGE_L"] > 0.6


AROUND = {
    "reasoning": [
        "<think>\nI see grass.\n</think>\n\n{}", "I see grass.</think>{}",
        "<think>Grass.</think> <answer>{}</answer>", "[THINK]Grass.[/THINK]{}",
        "◁think▷Grass.◁/think▷{}", "<|begin_of_thought|>Grass.<|end_of_thought|>{}",
        "<|channel|>analysis<|message|>Grass.<|end|><|channel|>final<|message|>{}",
    ],
    "a repeated prompt": [
        "system\nYou are helpful.\nuser\nDescribe the video.\nassistant\n{}",
        "system You are a helpful assistant. user Describe the video. assistant {}",
        "USER: <video>\nDescribe it. ASSISTANT: {}", "User: Describe it.\nAssistant: {}",
        "<|im_start|>user\nDescribe it.<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>",
        "<bos><start_of_turn>user\nDescribe it.<end_of_turn>\n<start_of_turn>model\n{}",
        "[INST] Describe it. [/INST] {}", "assistant\n{}", "Question: What is it? Answer: {}",
        "<|user|>\nDescribe it.<|end|>\n<|assistant|>\n{}", "Describe it.\n### Response:\n{}",
    ],
    "a decoder's marker": [
        "{}<|im_end|>", "<start> {} </s>", "startseq {} endseq", "[CLS] {}", "<extra_id_0> {}",
        "{}<\uff5cend▁of▁sentence\uff5c>", "{}<|im_end|>\n<|im_start|>user\nGo on.",
    ],
}  # fmt: skip


@pytest.mark.parametrize(("kind", "form"), [(k, form) for k in AROUND for form in AROUND[k]])
def test_what_lies_around_an_answer_is_named_and_cut_off_on_request(kind, form):
    said = {id: form.format(text) for id, (text,) in TRUTH.items()}
    with pytest.raises(VidcapError, match=rf"holds {kind}.*\n.*--answers-only"):
        vidcap.score(said, TRUTH)
    assert vidcap.score(said, TRUTH, answers_only=True)["ROUGE_L"] == 1
    assert vidcap.score(said, TRUTH, settings={"predictions.answers_only": False})["ROUGE_L"] < 1


def test_a_caption_may_speak_of_users_and_assistants():
    said = {
        "a": "a user asks an assistant for help",
        "b": "Human and model walk. An assistant waits",
    }
    assert read_predictions(said) == said


def test_the_command_takes_the_settings_and_signs_that_answers_were_cut():
    table = both_columns("blip2").assign(blip2=[f"{text}</s>" for (text,) in TRUTH.values()])
    table.assign(caption="two men").to_csv("p.csv")
    saved("r.json", TRUTH)
    command = ["score", "p.csv", "r.json", "--json", "--answers-only"]
    ran = CliRunner().invoke(app, [*command, "--set", "predictions.columns.caption=blip2"])
    assert json.loads(ran.stdout)["ROUGE_L"] == 1 and "|answers-only" in ran.stderr
    for setting, message in (("lists=tokens", "should start"), ("references.list=x", "'lists'")):
        assert message in str(CliRunner().invoke(app, [*command, "--set", setting]).exception)


@pytest.mark.parametrize(
    "other",
    [
        "an animal", ["an animal"], {"text": "an animal"}, [{"text": "an animal"}],
        [["an animal"]], ["an", "animal"], "an animal runs.Then",
    ],
)  # fmt: skip
def test_a_models_column_beside_the_references_is_never_passed_over(other):
    rows = [{"video": id, "caption": text, "blip2": other} for id, (text,) in TRUTH.items()]
    with pytest.raises(VidcapError, match=r"could be in 'caption', 'blip2"):
        read_predictions(rows)


@pytest.mark.parametrize(
    "last",
    [
        "Total,,1.6",
        "TOTAL:,2,",
        "Average,0.8,0.8",
        "Total (2),2 clips,",
        "Total videos: 2,,",
        "Median,-,0.8",
        ",Total,1.6",
    ],
)
def test_a_row_of_totals_is_no_clip(last):
    rows = "".join(f"{id},{caption},0.8\n" for id, caption in SAID.items())
    path = saved("p.csv", f"video,caption,score\n{rows}{last}")
    assert read_predictions(path) == SAID and list(read_references(path)) == ["a", "b"]
    assert read_predictions({"total": "a total eclipse"}) == {"total": "a total eclipse"}


def test_references_and_predictions_are_never_taken_for_each_other():
    with pytest.raises(VidcapError, match=r"'output', 'output\.blip2'"):
        read_predictions([{"video": "a", "output": {"caption": "a dog", "blip2": "two men"}}])
    with pytest.raises(VidcapError, match="'caption', 'target'"):
        read_references([{"video": "a", "caption": "two men", "target": "a dog"}])
    turns = [{"role": "user", "content": "Describe."}, {"role": "assistant", "content": "two men"}]
    results = [{"videos": ["a.mp4"], "messages": turns, "response": "two men", "labels": "a dog"}]
    with pytest.raises(VidcapError, match="'caption', 'labels'"):
        read_references(results)
    settings = {"references.columns.caption": "labels"}
    assert vidcap.score(results, results, settings=settings)["ROUGE_L"] == 0
    with pytest.raises(VidcapError, match="holds references"):
        read_predictions(saved("p.csv", "video,ground_truth\na,a dog"))


def test_a_models_name_is_no_rival_to_its_captions():
    about = {"model": "Qwen VL", "system_prompt": "Be brief.", "tokens": ["a", "dog"]}
    assert read_predictions([record | about for record in RECORDS]) == SAID
    with pytest.raises(VidcapError, match="'caption', 'model'"):
        read_predictions(both_columns("model").to_dict("records"))


@pytest.mark.parametrize(
    ("line", "place"), [("{},{},93%", "2"), ("{} 0.93 {}", "3"), ("{} 1 4.5 {}", "4")]
)
def test_numbers_around_a_caption_are_columns(line, place):
    path = saved("p.txt", "\n".join(line.format(*pair) for pair in SAID.items()))
    with pytest.raises(VidcapError, match=f"'two men talk', use .*caption='{place}'"):
        read_predictions(path)
    assert vidcap.score(path, SAID, settings={"predictions.columns.caption": place})["ROUGE_L"] == 1


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"caption": [101, 2023, 102]}, "should be text"),
        ({"caption": [["a dog runs", 5]]}, "should be text"),
        ({"caption": "a dog", "start": True, "end": False}, "is not a time"),
        ({"caption": "<video>\nDescribe it. A dog runs."}, "repeats a prompt"),
    ],
)
def test_what_is_no_caption_or_time_is_refused(cells, message):
    with pytest.raises(VidcapError, match=message):
        read_predictions([{"video": "a", **cells}])


def test_a_prompt_that_its_own_column_shows_is_cut_off_on_request():
    prompt = "<video>\nDescribe it."
    rows = [{"id": id, "prompt": prompt, "output": f"{prompt} {SAID[id]}"} for id in SAID]
    with pytest.raises(VidcapError, match="holds a repeated prompt"):
        read_predictions(rows)
    assert vidcap.score(rows, SAID, answers_only=True)["ROUGE_L"] == 1
    assert read_predictions([{"id": "a", "prompt": "a dog", "output": "a dog runs"}])


def test_json_in_a_code_fence_gives_its_caption():
    assert read_predictions({"a": '```json\n{"caption": "a dog"}\n```'}) == {"a": "a dog"}


@pytest.mark.parametrize(
    "times", [{"relevant_windows": [[1, 4]]}, {"start_frame": 1, "end_frame": 9}]
)
def test_references_of_spans_that_cannot_be_read_are_not_joined(times):
    with pytest.raises(VidcapError, match=r"cannot read a span.*references\.spans=false"):
        read_references([{"video": "a", "caption": "a dog", **times}])
