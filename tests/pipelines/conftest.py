import pytest

from tests.support import articles, extract, save


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """An archive that needs workers, and the folder that it should give."""
    folder = tmp_path_factory.mktemp("large")
    archive = save(folder / "a.jsonl", [*articles(range(6000), padding=16), {"body": ""}])
    extract(archive, folder / "expected")
    return archive, folder / "expected"
