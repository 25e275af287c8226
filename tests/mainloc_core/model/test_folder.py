import json
import shutil

import pytest

from mainloc_core import MainlocError, locate
from mainloc_core.model.choice import ModelChoice
from mainloc_core.model.folder import SHIPPED, ModelFolder
from mainloc_core.model.networks import Model
from tests.gates import answers_to, cases
from tests.support import ROOT


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (
            "meta.json",
            lambda text: text.replace(b'"format_version": 3', b'"format_version": 9'),
            "format version is 9",
        ),
        (
            "meta.json",
            lambda text: text.replace(b'"filters": 64', b'"filters": 32'),
            "does not fit",
        ),
        ("meta.json", lambda text: text.replace(b'"softmax"', b'"other"'), "tagger.head"),
        ("meta.json", lambda text: text.replace(b'"trust"', b'"faith"'), "no feature faith"),
        ("ranker.safetensors", lambda content: content[:1000], "damaged"),
    ],
)
def test_a_model_is_checked_on_loading(tmp_path, name, damage, message):
    folder = shutil.copytree(SHIPPED / "default", tmp_path / "model")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(MainlocError, match=message):
        locate("甲", model=folder)


def test_shipped_weights_and_data_stay_under_20_megabytes():
    kinds = ("tsv", "json", "safetensors")
    files = [path for kind in kinds for path in SHIPPED.parent.rglob(f"*.{kind}")]
    assert sum(path.stat().st_size for path in files) < 20e6


def test_a_format_1_folder_gives_the_answers_that_its_release_gave(tmp_path):
    """It is 0.1.0's default, with most of its two large tables zeroed so that it packs small."""
    shutil.unpack_archive(ROOT / "tests/data/model_format_1.zip", tmp_path / "old")
    before = json.loads((tmp_path / "old/answers.json").read_text(encoding="utf-8"))
    articles = cases("long_articles").assign(outlet="潍坊晚报")
    now = answers_to(articles, model=tmp_path / "old")
    assert sum(a == b for a, b in zip(before, now, strict=True)) >= 0.97 * len(now)
    assert locate(articles, model=tmp_path / "old")["also"].isna().all()
    Model.load(ModelFolder.read(str(tmp_path / "old"))).packed().write(str(tmp_path / "new"))
    assert answers_to(articles, model=tmp_path / "new") == now


def test_a_format_2_cascade_gives_the_answers_that_its_release_gave(tmp_path, monkeypatch):
    """It has a tiny BERT, behind 0.2.0's default with its large tables zeroed."""
    shutil.unpack_archive(ROOT / "tests/data/model_format_2.zip", tmp_path)
    monkeypatch.setenv("MAINLOC_BASE_MODEL", str(tmp_path / "bert"))
    before = json.loads((tmp_path / "answers.json").read_text(encoding="utf-8"))
    articles, old = cases("long_articles"), tmp_path / "model"
    now = {
        "quick": answers_to(articles, model=old / "quick"),
        "cascade": answers_to(articles, model=old, read_below=1),
    }
    for name, answers in now.items():
        assert sum(a == b for a, b in zip(before[name], answers, strict=True)) >= 0.97 * 200
    confidence = locate(articles.drop(columns="answers"), model=old, read_below=1)["confidence"]
    assert (confidence - before["confidence"]).abs().median() < 0.002
    Model.load(ModelFolder.read(str(old))).packed().write(str(tmp_path / "new"))
    assert answers_to(articles, model=tmp_path / "new", read_below=1) == now["cascade"]


def test_the_label_follows_what_bears_on_answers_and_not_the_notes(tmp_path):
    meta = shutil.copytree(SHIPPED / "default", tmp_path / "model") / "meta.json"
    stored = json.loads(meta.read_bytes())
    meta.write_text(json.dumps(stored | {"training": {"note": "mine"}}))
    assert ModelChoice.of(meta.parent).label == ModelChoice.of().label
    meta.write_text(json.dumps(stored | {"calibration": [1, 0]}))
    assert ModelChoice.of(meta.parent).label != ModelChoice.of().label
