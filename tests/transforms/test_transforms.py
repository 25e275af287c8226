import apache_beam as beam
import pytest
import torch
from apache_beam.metrics import MetricsFilter
from apache_beam.testing.util import assert_that, equal_to

from pipelines.runners.embedded import embedded_pipeline
from transforms import LocateArticles


def test_locate_articles_takes_dicts_and_rows():
    dicts = [
        {"id": 1, "body": "洛阳牡丹盛开，洛阳游客很多。", "city": "mine"},
        {"id": 2, "body": "", "city": None},
    ]
    with embedded_pipeline([]) as pipeline:
        answers = pipeline | "Dicts" >> beam.Create(dicts) | "A" >> LocateArticles()
        found = answers | beam.Map(
            lambda row: (row["id"], row["input_city"], row.get("city"), row["error"])
        )
        assert_that(
            found, equal_to([(1, "mine", "洛阳市", None), (2, None, None, "no text")]), "dicts"
        )
        rows = pipeline | "Rows" >> beam.Create([beam.Row(story="义乌订单回暖")])
        counties = (
            rows | "B" >> LocateArticles(body_column="story") | beam.Map(lambda row: row["county"])
        )
        assert_that(counties, equal_to(["义乌市"]), "rows")


def test_a_batch_of_odd_records_does_not_stop_a_pipeline():
    with embedded_pipeline([]) as pipeline:
        errors = (
            pipeline
            | beam.Create([{"id": 1}] * 12)
            | LocateArticles()
            | beam.Map(lambda row: row["error"])
        )
        assert_that(errors, equal_to(["no text"] * 12))


def test_a_text_is_a_body_and_the_callers_threads_are_left_alone():
    torch.set_num_threads(2)
    try:
        with embedded_pipeline([]) as pipeline:
            found = pipeline | beam.Create(["洛阳牡丹盛开。" * 4000]) | LocateArticles()
            assert_that(found | beam.Map(lambda row: row["city"]), equal_to(["洛阳市"]))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)


def test_a_misspelled_column_fails_the_pipeline():
    with pytest.raises(Exception, match="no column stroy"), embedded_pipeline([]) as pipeline:
        _ = (
            pipeline
            | beam.Create([{"story": "义乌订单回暖"}])
            | LocateArticles(body_column="stroy")
        )


def test_articles_and_errors_are_counted():
    pipeline = embedded_pipeline([])
    _ = pipeline | beam.Create(["洛阳牡丹盛开。", "义乌订单回暖。", ""]) | LocateArticles()
    counters = pipeline.run().metrics().query(MetricsFilter().with_namespace("mainloc"))["counters"]
    assert {each.key.metric.name: each.result for each in counters} == {"articles": 3, "errors": 1}
