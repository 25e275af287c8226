import pytest

from mainloc_core.gazetteer.places import DATA, Level, data_rows, load_places


def place(path):
    return load_places()[load_places().number[path]]


@pytest.mark.parametrize(
    ("path", "city_code"),
    [
        ("浙江省/金华市/义乌市", "330700"),
        ("浙江省/金华市", "330700"),
        ("北京市/朝阳区", "110000"),
        ("北京市", "110000"),
        ("湖北省/仙桃市", "429004"),
        ("浙江省", None),
        ("台湾省/台北市", None),
        ("F:US", None),
    ],
)
def test_the_city_code_is_that_of_the_prefecture_level_unit(path, city_code):
    places = load_places()
    assert places.table["city_code"][places.number[path]].as_py() == city_code


@pytest.mark.parametrize(
    ("path", "pinyin"),
    [
        ("北京市/朝阳区", "Chaoyang"),
        ("山西省/长治市", "Changzhi"),
        ("山西省/长治市/长子县", "Zhangzi"),
        ("河南省/漯河市", "Luohe"),
        ("上海市/闵行区", "Minhang"),
        ("广东省/广州市/花都区", "Huadu"),
        ("陕西省", "Shaanxi"),
    ],
)
def test_pinyin_is_as_the_name_is_read(path, pinyin):
    assert place(path).latin == pinyin


def test_nearly_every_place_has_a_seat():
    without = [p for p in load_places().all if p.level >= Level.COUNTRY and p.latitude is None]
    assert {p.name for p in without} == {"南极洲", "岑岭县", "和康县", "和安县"}


@pytest.mark.parametrize(
    ("path", "point"),
    [
        ("陕西省/西安市/蓝田县", (34.15, 109.32)),
        ("广东省/梅州市/大埔县", (24.35, 116.70)),
        ("台湾省/高雄市", (22.62, 120.31)),
        ("新疆维吾尔自治区", (43.80, 87.60)),
        ("F:AU", (-35.28, 149.13)),
    ],
)
def test_a_seat_is_not_that_of_a_namesake(path, point):
    assert (place(path).latitude, place(path).longitude) == pytest.approx(point, abs=0.1)


def test_every_dated_name_has_a_place_and_years():
    rows = list(data_rows(DATA / "names" / "dated.tsv"))
    assert {label for label, *_ in rows} <= load_places().number.keys()
    assert all(1912 <= int(first) <= int(last) for _, first, last, _ in rows)
