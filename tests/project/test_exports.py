"""Each name that `bitspike` exports has a docstring with an example that runs."""

import doctest

import pytest

import bitspike
from tests.servers import serving


def run_examples(name, url=""):
    exported, runner = getattr(bitspike, name), doctest.DocTestRunner()
    own, *members = doctest.DocTestFinder(exclude_empty=False).find(exported)
    assert own.examples
    for test in (own, *members):
        test.globs |= {each: getattr(bitspike, each) for each in bitspike.__all__}
        for example in test.examples:
            example.source = example.source.replace("http://127.0.0.1:8000", url)
        assert not runner.run(test).failed


@pytest.mark.parametrize("name", sorted({*bitspike.__all__} - {"Client"}))
def test_its_examples_run(name):
    run_examples(name)


def test_the_clients_examples_run(tmp_path):
    with serving(tmp_path) as server:
        run_examples("Client", server.url)
