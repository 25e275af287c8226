import pytest

from mainloc_core.evaluation.labels import place_of_columns
from mainloc_core.gazetteer.places import load_places


@pytest.mark.parametrize(
    ("columns", "path"),
    [
        (("吉林", "", "", ""), "吉林省"),
        (("吉林", "吉林市", "", "CN"), "吉林省/吉林市"),
        (("北京", "北京", "朝阳", ""), "北京市/朝阳区"),
        (("", "", "", "HK"), "香港特别行政区"),
        (("", "", "", "美国"), "国外/美国"),
        (("国外", "", "", "us"), "国外/美国"),
        (("国外", "", "", ""), "国外"),
        (("", "", "", ""), "无地域"),
    ],
)
def test_plain_columns_name_a_place(columns, path):
    assert load_places()[place_of_columns(*columns)].path == path
