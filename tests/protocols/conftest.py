import pytest

from tests.notify.receivers import configured

RULES = [{"match": '*{pod="?*"}', "drop_labels": ["pod"]}]


@pytest.fixture(scope="session")
def workers(tmp_path_factory):
    """Two servers on one store, with default settings but for a rule that drops `pod`."""
    folder = tmp_path_factory.mktemp("workers")
    with (
        configured(folder, ingest={"rules": RULES}) as first,
        configured(folder, ingest={"rules": RULES}) as second,
    ):
        yield first, second
