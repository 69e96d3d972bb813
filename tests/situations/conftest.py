import itertools
from functools import partial

import pytest

from tests.servers import serving
from tests.situations.fleet import renamed


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server


_numbers = itertools.count()


@pytest.fixture
def own():
    """Gives series jobs, hosts and a year of their own, so that tests can share a server."""
    number = next(_numbers)

    rename = partial(renamed, prefix=f"t{number}-")
    rename.match, rename.prefix = f'*{{job="t{number}-*"}}', f"t{number}-"
    rename.start = 1.2e9 + 1e7 * number
    return rename
