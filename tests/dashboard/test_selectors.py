"""What people type to find streams."""

import fnmatch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitspike.errors import InvalidInput
from bitspike.service.name_index import sort_keys
from bitspike.service.patterns import Pattern, PatternSet
from bitspike.service.search import Search

LABELS = {"job": "api", "code": "200", "at": "[::1]:80", "path": 'C:\\new "x"', "a.b": "x, y"}


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ('up{job=~"a.*|web"}', True),
        ('up{job=~"p"}', False),
        (r'up{code=~"2\\d{2}", job!~"web|db"}', True),
        (r'up{code!~"2\d+"}', False),
        (r"up{code=~`2\d+`,job='api',}", True),
        ('up{absent=~".*"}', True),
        ('up{absent=~".+"}', False),
        ('{__name__="up"}', True),
        ('{__name__=~"down|left"}', False),
        ('{"up", "a.b"="x, y"}', True),
        ('{"down"}', False),
        ('up{at="[::1]:80"}', True),
        (r'up{path="C:\\new \"x\""}', True),
        (r'up{path="C:\new*"}', True),
        ('up{path!="C:\\"}', True),
    ],
)
def test_a_pattern_takes_what_promql_does(text, matches):
    assert Pattern(text).matches("up", LABELS) == matches
    assert PatternSet([Pattern(text)]).matching("up", LABELS) == matches


@given(st.text("ab*?\\'~`,{} =", max_size=6), st.text("ab\\'~`,{} =", max_size=4))
def test_a_value_is_still_a_glob_with_no_escapes(glob, value):
    matches = Pattern(f'*{{x="{glob}"}}').matches("m", {"x": value})
    assert matches == fnmatch.fnmatchcase(value, glob) or (matches and "\\" in glob)


@pytest.mark.parametrize("text", ['{a=~"("}', '{a=~"b)|(c"}', "{a}", "{a=b}", '{a~"b"}', "a{"])
def test_a_bad_pattern_is_refused(text):
    with pytest.raises(ValueError, match=r"is not a|needs a value"):
        Pattern(text)


def test_no_regular_expression_backtracks():
    assert not Pattern('{a=~"(b*)*c"}').matches("m", {"a": "b" * 1000})


STREAMS = {
    'disk_used{host="web-7"}': {"__name__": "disk_used", "host": "web-7"},
    'disk_used{host="web-70"}': {"__name__": "disk_used", "host": "web-70"},
    'backup_disk_used{host="web-7"}': {"__name__": "backup_disk_used", "host": "web-7"},
    'wait:histogram{vhost="web-7"}': {"__name__": "wait:histogram", "vhost": "web-7"},
    'lag{host="db 1"}': {},
    "Checkout a=b": {},
}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("CHECK out", [5]),
        ("host=web-7", [0, 2]),
        ('host="web-7"', [0, 2]),
        ("used host!=web-7", [1]),
        ("host=web-7* backup", [2]),
        ("host=~web-7.+", [1]),
        ('host = "db 1"', [4]),
        ('disk_used{host="web-7"}', [0]),
        ('disk_used { host = "web-7" }', [0]),
        ("disk_used{host=web-7}", [0]),
        ("disk*", [0, 1]),
        ("*USED", [0, 1, 2]),
        ("db*", [4]),
        ('lag{host=~"db.*"}', [4]),
        ('wait_bucket{vhost="web-7"}', [3]),
        ('disk_used{host="web-7', [0, 1, 2]),
        ("a=b", [5]),
    ],
)
def test_a_search_takes_words_globs_and_selectors(text, found):
    search = Search(text)
    assert [at for at, each in enumerate(STREAMS.items()) if search.matches_stream(*each)] == found


def test_a_bad_search_says_why():
    with pytest.raises(InvalidInput, match="is not a regular expression: unclosed group"):
        Search('{a=~"("}')


def test_numbers_in_names_sort_by_their_value():
    names = ["a", "a1", "a02b", "a10", "a_", "web-2", "web-10", "web-10.9", "web-10.10"]
    keys = sort_keys(names)
    assert sorted(keys) == keys
