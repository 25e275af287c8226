from mainloc_core.gazetteer.history import History
from mainloc_core.gazetteer.places import DATA, data_rows
from scripts.build_history import faults, period_rows


def test_the_shipped_history_is_what_the_script_builds():
    rows = period_rows()
    assert rows == list(data_rows(DATA / "history.tsv"))
    assert list(faults(History(rows))) == []
