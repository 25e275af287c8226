import duckdb
import pyarrow as pa
import pytest

from mainloc_core.database import Database
from mainloc_core.errors import StoreError


def test_no_extension_is_fetched_and_no_file_is_read(tmp_path):
    settings = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert Database().query(settings)["value"].to_pylist() == ["false", "false"]
    (tmp_path / "a.csv").write_text("a\n1\n")
    with pytest.raises(duckdb.PermissionException):
        Database().query("FROM read_csv($path)", {"path": str(tmp_path / "a.csv")})


def test_a_stream_fails_with_its_own_error():
    table, database = pa.table({"a": [1]}), Database()

    def tables():
        yield table
        raise StoreError("it is down")

    database.add_stream("rows", tables())
    with pytest.raises(StoreError, match="it is down"):
        database.query("SELECT sum(a) FROM rows")
