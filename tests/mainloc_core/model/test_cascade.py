"""`accurate` and its training, over a tiny random BERT."""

import json
import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import torch
from transformers import BertConfig, BertModel

from mainloc_core import MainlocError, locate
from mainloc_core.model.cascade import LONGEST_ALWAYS_READ
from mainloc_core.model.choice import ModelChoice
from mainloc_core.model.folder import ModelFolder
from mainloc_core.model.networks import Model
from mainloc_core.ranking.passages import passages_of
from mainloc_core.tagging import base_model, bert
from mainloc_core.tagging.config import BaseModel, Recipe, Schedule, TaggerConfig
from mainloc_core.tagging.scoring import score_tagger
from mainloc_core.text.articles import GivenArticles
from mainloc_core.text.folding import JoinedText, fold
from mainloc_core.training import course, fitting
from mainloc_core.training.corpus import Sentence
from mainloc_core.training.judging import Trial
from mainloc_core.training.reader import learned_threshold
from mainloc_core.training.tagger import TaggerTraining
from pipelines import cli
from pipelines.command import Exit, run
from tests.gates import cases
from tests.support import HARD_CASES, extract

CASES = cases("hard_cases")[["title", "body"]]


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    characters = sorted({*fold("".join(CASES["title"] + CASES["body"]))} - {" "})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *characters]
    (folder / "vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(tokens), num_hidden_layers=2, **sizes)).save_pretrained(
        folder
    )
    return folder


def train_reader(output, *flags):
    arguments = ["train", "reader", "--labelled", HARD_CASES, "--output", output, "--device", "cpu"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(course, "_FEWEST_STEPS", 10)
        return run(cli.main, list(map(str, [*arguments, "--epochs", 2, "--allow-worse", *flags])))


@pytest.fixture(scope="module")
def cascade(tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "mine"
    assert train_reader(folder, "--adapter", "fresh", "--base", tiny_bert) == Exit.DONE
    return folder


def test_only_unsure_and_short_articles_are_read(cascade):
    articles = pd.concat([CASES, cases("long_articles")[["title", "body"]]], ignore_index=True)
    quick = locate(articles).drop(columns="model")
    threshold = quick["confidence"].quantile(0.3, interpolation="lower") + 0.00005
    found = locate(articles, model=cascade, read_below=threshold).drop(columns="model")
    lengths = (articles["title"] + articles["body"]).str.replace(r"\s", "", regex=True).str.len()
    is_short, is_sure = lengths <= LONGEST_ALWAYS_READ, quick["confidence"] > threshold
    pd.testing.assert_frame_equal(found[is_sure & ~is_short], quick[is_sure & ~is_short])
    for read in (~is_sure, is_sure & is_short):
        assert (found["confidence"] != quick["confidence"])[read].mean() > 0.9
    unread = locate(articles, model=cascade, read_below=0).drop(columns="model")
    pd.testing.assert_frame_equal(unread, quick)


def test_the_weight_is_the_readers_share_of_the_blend(cascade, tmp_path):
    def with_weight(weight):
        meta = shutil.copytree(cascade, tmp_path / str(weight)) / "meta.json"
        stored = json.loads(meta.read_bytes())
        stored["cascade"]["weight"] = weight
        stored["calibration"] = ModelFolder.read("default").meta.calibration
        meta.write_text(json.dumps(stored))
        return locate(CASES, model=meta.parent, read_below=1)["confidence"]

    quick = locate(CASES)["confidence"]
    assert with_weight(0).equals(quick)
    assert (with_weight(1) != quick).mean() > 0.9


def test_a_readers_confidence_is_calibrated(cascade):
    assert ModelFolder.read(str(cascade)).meta.calibration != (1, 0)


def test_the_threshold_lies_over_the_answers_that_reading_changes():
    confidence = np.linspace(0, 1, 1001)
    is_short, same = confidence > 0.9, np.zeros(1001)
    quickly = Trial(same, confidence, same, is_short)
    closely = quickly._replace(places=(confidence < 0.4) | is_short)
    assert 0.34 < learned_threshold(quickly, closely) < 0.4


def test_a_passage_is_the_opening_and_a_snippet_round_each_chief_later_name(cascade):
    model = Model.load(ModelFolder.read(str(cascade)))
    body = "厦门" + "的" * 200 + "洛阳市" + "的" * 200 + "洛阳市和厦门"
    given = GivenArticles(["未读", "南京", "标题", body], np.zeros(2, int), np.zeros(2, int))
    facts, reader = model.method({}).tag(given).facts, model.tagger
    passages = passages_of(facts, reader, np.array([False, True]))
    opening = f"标题\n{body}"[: reader.config.longest_piece]
    wanted = JoinedText.of([opening, "的" * 12 + "洛阳市" + "的" * 8]).codes[:-1].copy()
    wanted[2] = ord("\n")
    assert passages.characters.tolist() == reader.ids[wanted].tolist()
    later = len(opening) + 13
    assert passages.edges.tolist() == [[3, 4], [later, later + 2], [-1, -1], [-1, -1]]


def test_an_answer_does_not_depend_on_its_batch(cascade):
    frame = pd.concat([CASES[:9], pd.DataFrame({"title": ["", "甲" * 600], "body": ["", "洛阳"]})])
    alone = pd.concat(locate(frame.iloc[[n]], model=cascade, read_below=1) for n in range(11))
    pd.testing.assert_frame_equal(locate(frame, model=cascade, read_below=1), alone)


def test_a_run_says_what_share_was_read(cascade, tmp_path):
    record = extract(HARD_CASES, tmp_path / "out", model=cascade, read_below=1)
    assert "100" in next(line for line in record.summary_lines() if "reader read" in line)


def test_a_kept_adapter_is_unchanged_and_a_tuned_one_is_not(cascade, tmp_path):
    for adapter in ("keep", "tune"):
        assert (
            train_reader(tmp_path / adapter, "--model", cascade, "--adapter", adapter) == Exit.DONE
        )
    before, kept, tuned = (
        ModelFolder.read(str(folder)).files["tagger.safetensors"]
        for folder in (cascade, tmp_path / "keep", tmp_path / "tune")
    )
    assert kept == before != tuned
    assert sorted(path.name for path in (tmp_path / "keep").glob("*/")) == ["quick"]


def test_training_resumes_after_the_last_whole_epoch(cascade, tmp_path, monkeypatch, capsys):
    save = fitting.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    flags = (tmp_path / "mine", "--model", cascade, "--adapter", "tune")
    with monkeypatch.context() as patch:
        patch.setattr(fitting, "save_checkpoint", save_and_stop)
        assert train_reader(*flags) == Exit.INTERRUPTED
    assert train_reader(*flags) == Exit.DONE
    assert "Resuming after epoch 1" in capsys.readouterr().err


def test_a_few_labels_refine_the_ranker_and_do_not_replace_it(cascade, tmp_path):
    def weights_after(name, *flags):
        assert train_reader(tmp_path / name, "--model", cascade, "--seed", 1, *flags) == Exit.DONE
        return Model.load(ModelFolder.read(str(tmp_path / name))).ranker.compared.weight

    before = Model.load(ModelFolder.read(str(cascade))).ranker.compared.weight
    kept, fresh = weights_after("kept"), weights_after("fresh", "--adapter", "fresh")
    assert 0 < (kept - before).norm() < (fresh - before).norm() / 10


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_the_encoder_is_bert_and_its_merged_adapter_gives_what_it_learned(tiny_bert, device):
    encoder = bert.BertEncoder(BaseModel(str(tiny_bert), "")).eval().to(device)
    texts = np.array([5, 6, 7, 8, 9, 10]), np.array([4, 2])
    with torch.no_grad():
        plain, first = encoder(*texts)
        wanted = BertModel.from_pretrained(tiny_bert)(torch.tensor([[2, 9, 10, 3]]))[0][0]
        for layer in encoder.adapter:
            torch.nn.init.normal_(layer.up)
        adapted, _ = encoder(*texts)
        encoder.is_fixed = True
        merged, _ = encoder(*texts)
    found = torch.cat([first[1:], plain[4:]]).cpu()
    torch.testing.assert_close(found, wanted[:3], atol=1e-3, rtol=0)
    assert (merged - adapted).abs().mean() < (plain - adapted).abs().mean() / 5


def test_attention_as_a_gpu_does_it_ignores_the_padding():
    parts, mask = torch.randn(5, 3, 2, 4), torch.tensor([[True, True, False], 3 * [True]])
    together = bert._attend_together(torch.tensor([0, 1, 3, 4, 5]), mask, parts)
    torch.testing.assert_close(together, bert._attend_one_by_one([2, 3], torch.float32, parts))


def test_bert_learns_as_an_entity_tagger(tiny_bert):
    corpus = [
        Sentence("昨天在厦门开会", [(3, 5, "LOC")]),
        Sentence("昆山的消防", [(0, 2, "LOC")]),
    ] * 8
    network = TaggerConfig(
        "bert", "softmax", segment_size=0, base=BaseModel(str(tiny_bert), ""), dropout=0
    )
    recipe = Recipe(network, Schedule(60, 60, 4, learning_rate=0.01, decay=True))
    assert score_tagger(TaggerTraining(recipe, corpus).run(), corpus)["f1"] == 100


def test_a_failed_download_says_what_to_do(monkeypatch):
    def unreachable(*arguments, **settings):
        raise OSError("no route")

    monkeypatch.delenv(base_model.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *a, **k: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(MainlocError, match=r"^[^\n]*HF_ENDPOINT[^\n]*MAINLOC_BASE_MODEL[^\n]*$"):
        ModelChoice.of("accurate").fetch()


def test_a_local_folder_replaces_the_hub_but_must_fit(tiny_bert, monkeypatch, tmp_path):
    monkeypatch.setenv(base_model.FOLDER_VARIABLE, str(tiny_bert))
    assert base_model.base_folder(BaseModel()) == tiny_bert
    with pytest.raises(MainlocError, match="does not fit"):
        locate("甲", model="accurate")
    monkeypatch.setenv(base_model.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(MainlocError, match=r"lacks config\.json"):
        base_model.base_folder(BaseModel())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(base_model, "find_spec", lambda name: None)
    with pytest.raises(MainlocError, match=r"pip install 'mainloc\[accurate\]'"):
        ModelChoice.of("accurate")


def test_the_default_model_imports_neither_beam_nor_the_hub():
    code = "import json, mainloc_core as m, sys; m.locate('甲'); print(json.dumps([*sys.modules]))"
    modules = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert {"torch", "apache_beam", "transformers", "huggingface_hub"} & {*modules} == {"torch"}


@pytest.mark.cuda
def test_a_gpu_gives_the_same_places(cascade):
    articles = cases("long_articles")
    on_cpu, on_gpu = (
        locate(articles, model=cascade, read_below=1, device=device)[
            ["province", "code", "country"]
        ].fillna("")
        for device in ("cpu", "cuda")
    )
    assert (on_cpu == on_gpu).all(axis=1).mean() >= 0.995
