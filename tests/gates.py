"""The invented, labelled articles that gate the models, and a model's answers spelled as labels."""

import pandas as pd

from mainloc_core import locate
from mainloc_core.training.judging import BUNDLED_CASES
from tests.support import ROOT


def cases(name):
    folder = BUNDLED_CASES if name.endswith("_cases") else ROOT / "tests" / "data"
    return pd.read_json(folder / f"{name}.jsonl", lines=True, dtype=False)


def answers_to(articles, **settings):
    found = locate(articles.drop(columns="answers"), **settings)
    rows = found[["scope", "province", "city", "county", "country"]].fillna("").to_numpy()
    return [
        {"none": "-", "foreign": f"F:{country}"}.get(scope)
        or "/".join(dict.fromkeys(filter(None, path)))
        for scope, *path, country in rows
    ]
