from datetime import datetime

import pandas as pd
import pytest

from mainloc_core.archive.dates import read_date

MORNING = pd.Timestamp("2024-08-01 09:05+08:00").value // 1000
MIDNIGHT = pd.Timestamp("2024-08-01 00:00+08:00").value // 1000


@pytest.mark.parametrize(
    "value",
    [
        *(
            "2024/8/1 9:05",
            "2024年8月1日 09:05",
            "2024年08月01日9时5分",
            "２０２４．８．１ ９：０５",
            "2024-08-01T01:05:00Z",
            "2024-08-01t01:05:00z",
            "thu, 01 aug 2024 01:05:00 gmt",
        ),
        *(
            "2024-07-31T21:05:00-04:00",
            "Thu, 01 Aug 2024 09:05:00 +0800",
            "1722474300",
            "1722474300000",
            1722474300,
        ),
        *(
            "45505.378472222",
            "20240801090500",
            "2024/8/1 上午9:05",
            "Jul 31, 2024 9:05 PM -0400",
            "1 Aug 2024 01:05 -0000",
            "Thu Aug 01 09:05:00 +0800 2024",
            "Thu, 01 Aug 2024 02:05:00 GMT+0100",
            "Thu Aug 01 2024 09:05:00 GMT+0800 (中国标准时间)",
            "2024-08-01 10:05 UTC+9",
            "发布时间：2024年8月1日 星期四 09:05 来源：某报",
            "202408010905",
            1722474300000000,
            datetime(2024, 8, 1, 9, 5),
        ),
    ],
)
def test_times(value):
    assert read_date(value) == MORNING


@pytest.mark.parametrize(
    "value",
    ["2024年8月1日", "2024-08-01", "20240801", 45505, "Aug 1, 2024", "1 Aug 2024", "01.08.2024"],
)
def test_days(value):
    assert read_date(value) == MIDNIGHT


@pytest.mark.parametrize(
    "value",
    [
        "01/02/2024",
        "昨天",
        "2024-13-01",
        "8月1日",
        "0",
        "9" * 400,
        "0001-01-01",
        [1],
        "1 Aug 46",
        "2024-08-01 09:05 XYZ",
        "美东时间2024年8月1日9时",
    ],
)
def test_what_is_ambiguous_or_unreadable_is_null(value):
    assert read_date(value) is None


def test_a_day_over_twelve_shows_the_order():
    assert read_date("13/08/2024") == read_date("8/13/2024") == MIDNIGHT + 12 * 86_400 * 10**6
