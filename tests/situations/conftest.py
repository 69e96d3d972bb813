import itertools

import pytest

from tests.servers import serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server


_numbers = itertools.count()


@pytest.fixture
def own():
    """Gives series jobs, hosts and a year of their own, so that tests can share a server."""
    number = next(_numbers)

    def rename(series):
        def labels(each):
            named = {"job", "instance"}.intersection(each.labels)
            return each.labels | {name: f"t{number}-{each.labels[name]}" for name in named}

        return [each._replace(labels=labels(each)) for each in series]

    rename.match, rename.prefix = f'*{{job="t{number}-*"}}', f"t{number}-"
    rename.start = 1.2e9 + 1e7 * number
    return rename
