import json

import pytest

from mainloc_core import MainlocError, count, report
from mainloc_core.analysis.outlines import Outlines
from tests.folders import folder_of, row

SQUARE = [[[118, 24], [119, 24], [119, 25], [118, 24]]]


def outlines_of(path, *properties, coordinates=SQUARE, encoding="utf-8"):
    geometry = {"type": "Polygon", "coordinates": coordinates}
    features = [{"type": "Feature", "properties": p, "geometry": geometry} for p in properties]
    collection = {"type": "FeatureCollection", "features": features}
    path.write_text(json.dumps(collection, ensure_ascii=False), encoding=encoding)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rows = [row("思明区", "2023-05-01"), row("厦门市"), row("北京市/朝阳区"), row("福州市")]
    return folder_of(tmp_path_factory.mktemp("outlines") / "out", rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("code", [350200, 350200.0, "3502", "156350200", 156350200, "350200000000"])
def test_a_code_is_found_under_any_name_and_in_any_usual_form(tmp_path, code, encoding):
    first = {"名称": "厦门淺", "OBJECTID": 11, "省代码": 350000, "市代码": code, "zip": "361000"}
    second = {"OBJECTID": 16, "省代码": 350000, "市代码": "350100", "zip": "350000"}
    path = outlines_of(tmp_path / "a.json", first, second, encoding=encoding)
    assert set(Outlines(path).codes) == {"350100", "350200"}


def test_counts_are_joined_and_what_does_not_join_is_listed(folder, tmp_path, caplog):
    codes = [350200, 350200, 110100, 330700, 371200, "100000_JD"]
    path = outlines_of(tmp_path / "a.json", *({"adcode": code} for code in codes))
    count(folder, "city", outlines=path, output=tmp_path / "b.geojson")
    features = json.loads((tmp_path / "b.geojson").read_bytes())["features"]
    assert [(f["properties"]["city"], f["properties"]["articles"]) for f in features] == [
        *(("北京市", 1), ("金华市", 0), ("厦门市", 2))
    ]
    assert features[2]["geometry"] == {"type": "MultiPolygon", "coordinates": [SQUARE, SQUARE]}
    assert "of no place: 100000_JD, 371200." in caplog.text
    assert "with no outline: 120000 天津市, 130100 石家庄市" in caplog.text
    caplog.clear()
    count(folder, "city", within="福建", outlines=path, output=tmp_path / "b.geojson")
    assert "of no place: 100000_JD, 371200." in caplog.text


def test_each_period_is_a_property_of_the_one_outline(folder, tmp_path):
    path = outlines_of(tmp_path / "a.json", {"gb": "35"})
    count(folder, "province year", since=2022, outlines=path, output=tmp_path / "b.geojson")
    (feature,) = json.loads((tmp_path / "b.geojson").read_bytes())["features"]
    assert [feature["properties"][f"articles_{y}"] for y in (2022, 2023, 2024)] == [None, 1, 2]


def test_wrong_outlines_say_why_and_nothing_is_written(folder, tmp_path):
    (tmp_path / "text.json").write_text("name,code")
    metres = [[[13e6, 28e5], [14e6, 28e5], [14e6, 29e5]]]
    for outlines, message in [
        (None, "needs both --outlines"),
        (tmp_path / "absent.json", "absent.json cannot be read"),
        (tmp_path / "text.json", "is not a GeoJSON"),
        (outlines_of(tmp_path / "a.json", {"name": "厦门"}), "no polygons with division codes"),
        (outlines_of(tmp_path / "b.json", {"code": 350203}), "outlines of the same level"),
        (outlines_of(tmp_path / "c.json", {"code": 3502}, coordinates=metres), "WGS-84"),
        (outlines_of(tmp_path / "d.json", {"code": 3502}, coordinates=[1]), "is damaged"),
    ]:
        with pytest.raises(MainlocError, match=message):
            count(folder, "city", outlines=outlines, output=tmp_path / "map.geojson")
    assert not (tmp_path / "map.geojson").exists()


def test_a_county_under_a_province_does_not_make_a_file_one_of_counties(folder, tmp_path, caplog):
    cities = outlines_of(tmp_path / "a.geojson", {"adcode": 350200}, {"adcode": 429004})
    report(folder, tmp_path / "a.html", outlines=cities)
    assert "北京市" in caplog.text
    assert "东城区" not in caplog.text
