"""Captions that are not English: no METEOR, and chrF as sacrebleu gives it."""

import csv
import json
import re
from itertools import zip_longest
from pathlib import Path

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider
from typer.testing import CliRunner

import vidcap
from vidcap.catalog.published import TABLES
from vidcap.cli import app
from vidcap.config.params import parse_params
from vidcap.config.sections import Architecture, ReportParams
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.experiment import score_predictions
from vidcap.evaluation.results import Predictions, Result
from vidcap.extraction.stores import Videos
from vidcap.planning.layout import plan_file
from vidcap.planning.plans import make_plans
from vidcap.report.writing import write_report
from vidcap.scoring.chrf import chrf, chrf_counts

ITALIAN = {"a": ["Un cane corre sull'erba.", "il cane è fuori"], "b": ["un gatto dorme"]}
SAID = {"a": "un cane corre", "b": "un gatto è fuori"}


def their_chrf(captions, references):
    return sacrebleu.corpus_chrf([*captions], [*zip_longest(*references)]).score / 100


texts = st.text("ab É", max_size=8)


@given(st.lists(st.tuples(texts, st.lists(texts.filter(str.strip), min_size=1)), min_size=1))
def test_chrf_from_summed_counts_equals_sacrebleus(corpus):
    captions, references = zip(*corpus, strict=True)
    counts = chrf_counts([*enumerate(captions)], references)
    assert chrf(counts.sum(0)) == pytest.approx(their_chrf(captions, references))


@pytest.mark.parametrize(
    "text",
    [
        "un uomo suona la chitarra|una donna taglia le cipolle in cucina|il cane corre a casa",
        "un hombre toca la guitarra|una mujer corta cebollas|el perro corre a la casa",
        "un homme joue de la guitare|une femme coupe des oignons|le chien court dans le jardin",
        "ein Mann spielt Gitarre|eine Frau schneidet Zwiebeln in der Küche|der Hund rennt",
        "een man is in de keuken|een vrouw snijdt uien|de hond rent door het park",
        "a mulher corta as cebolas|um homem toca violão|o cachorro corre para casa",
    ],
)
def test_references_that_are_not_english_need_their_language(text):
    truth = dict(enumerate(text.split("|")))
    events = {"v": {"timestamps": [[0, 1], [1, 2], [2, 3]], "sentences": [*truth.values()]}}
    for arguments, dense in (((truth, truth), False), ((events, events), True)):
        with pytest.raises(vidcap.VidcapError, match="--language it"):
            vidcap.score(*arguments, dense=dense)
    assert "METEOR" in vidcap.score(truth, truth, language="en")


@pytest.mark.parametrize(
    "text",
    [
        "person opens door|chop onions finely|dog catches red frisbee|add gochujang, stir well",
        "|".join(["tiramisu", "pasta carbonara", "kimchi", "capoeira"] * 5),
    ],
)
def test_terse_english_needs_none(text):
    truth = dict(enumerate(text.split("|")))
    assert "METEOR" in vidcap.score(truth, truth)


def test_a_language_changes_only_meteor_and_chrf():
    english = vidcap.score(SAID, ITALIAN, ["chrF"], language="EN-us")
    assert english.pop("METEOR") > 0
    assert english["chrF"] == pytest.approx(their_chrf(SAID.values(), ITALIAN.values()))
    Path("r.json").write_text(json.dumps(ITALIAN))
    arguments = ["score", "-", "r.json", "--language", "it", "--json"]
    ran = CliRunner().invoke(app, arguments, json.dumps(SAID))
    assert json.loads(ran.stdout) == english
    assert "|lang:it|" in ran.stderr and "|chrf:sacrebleu-" in ran.stderr


def test_chinese_is_scored_by_character_and_gets_no_meteor(real):
    path, by_video = real / "languages/msvd_cn_captions_release_utf8.csv", {}
    for row in csv.DictReader(path.read_text("utf-8-sig").splitlines()):
        by_video.setdefault(row["video_id"], []).append(row["sentence"])
    test_ids = [f"vid{number}.mp4" for number in range(1301, 1971)]
    truth = {id: by_video[id][1:] for id in test_ids if len(by_video.get(id, [])) > 1}
    said = {id: by_video[id][0] for id in truth}
    scores = vidcap.score(said, truth)

    def spaced(text):
        """Each Chinese character is a word, and so is a run of Latin letters or digits."""
        return " ".join(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.lower()))

    theirs, _ = Cider().compute_score(
        {id: [*map(spaced, truth[id])] for id in truth}, {id: [spaced(said[id])] for id in truth}
    )
    assert len(truth) > 600 and "METEOR" not in scores
    assert scores["CIDEr"] == pytest.approx(theirs)
    assert scores["chrF"] == pytest.approx(their_chrf(said.values(), truth.values()))
    assert vidcap.score(said, path, subset=True)["ROUGE_L"] == pytest.approx(1)


def test_the_data_sets_language_reaches_every_table():
    Path("p.json").write_text(json.dumps(SAID))
    table = {"format": "table", "root": "."}
    also_test = {"same": table, "english": table | {"language": "en"}}
    dataset = table | {"language": "it", "also_test": also_test}
    params = parse_params({"dataset": dataset, "experiments": {"ours": {"predictions": "p.json"}}})
    languages = make_plans(params, has_videos=False)[plan_file("evaluate", "all")].languages
    assert languages == {"": "it", "same": "it", "english": "en"}

    truth = {f"{id}{n}": texts for id, texts in ITALIAN.items() for n in range(10)}
    said = {f"{prefix}{id}": SAID[id[0]] for id in truth for prefix in ("", "english:")}
    model = Architecture(name="predictions", settings={})
    predictions = Predictions(model=model, captions={"file-1": said})
    others = {"english": truth}
    score_predictions(predictions, truth, truth, others, languages=languages).write(Path("ours"))
    card = DataCard(
        format="table", clips={"train": 0, "test": 20}, captions={}, dropped={}, signature=""
    )
    card = card.model_copy(
        update={"also_test": {"english": card}, "categories": dict.fromkeys(truth, "pets")}
    )
    name, paper = next((n, paper) for n, paper in TABLES.items() if "METEOR" in paper.metrics)
    report = ReportParams(by_category=True, tables={name: {next(iter(paper.rows)): "ours"}})
    results = {"ours": Result.read(Path("ours"))}
    markdown = write_report(Path("reports"), results, report, card, truth, Videos({}, {}))

    scores = json.loads(Path("reports/results.json").read_text())["ours"]
    assert "METEOR" in scores.pop("english")
    assert scores == pytest.approx(
        vidcap.score({id: said[id] for id in truth}, truth, language="it")
    )
    assert "| BLEU-4 | chrF | ROUGE-L |" in " ".join(markdown.split())
    assert f"| pets | 20 | {100 * scores['CIDEr']:.1f} |" in " ".join(markdown.split())
    assert "chrF takes the place of METEOR" in markdown
