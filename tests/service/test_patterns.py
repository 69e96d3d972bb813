from hypothesis import given, settings
from hypothesis import strategies as st

from bitspike.service.patterns import Pattern, PatternSet

GLOBS = st.lists(st.sampled_from(["a", "b", "*", "?", "[ab]"]), max_size=3).map("".join)
TEXTS = st.text("ab", max_size=3)
CONDITIONS = st.tuples(st.sampled_from("xy"), st.sampled_from(["=", "!="]), GLOBS)


@st.composite
def patterns(draw):
    conditions = ('{}{}"{}"'.format(*each) for each in draw(st.lists(CONDITIONS, max_size=3)))
    return Pattern(f"{draw(GLOBS)}{{{','.join(conditions)}}}")


@settings(max_examples=300)
@given(st.lists(patterns(), max_size=8), TEXTS, st.dictionaries(st.sampled_from("xy"), TEXTS))
def test_a_set_finds_what_trying_each_pattern_finds(all_patterns, name, labels):
    matches = [pattern.matches(name, labels) for pattern in all_patterns]
    expected = sum(matched << index for index, matched in enumerate(matches))
    assert PatternSet(all_patterns).matching(name, labels) == expected
