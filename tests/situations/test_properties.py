"""The weigher's parts against plain definitions."""

import math

from hypothesis import given
from hypothesis import strategies as st

from bitspike.situations.departure_index import DepartureIndex
from bitspike.situations.evidence import Departure, total_weight
from bitspike.situations.identity import Place, kin_name
from bitspike.situations.ranking import rank
from bitspike.situations.thresholds import Threshold

TIMES = st.integers(0, 12).map(float)
WEIGHTS = st.floats(0.01, 3)


def departure(metric="m", instance=0, **members):
    labels = {"job": "j", "instance": str(instance)}
    known = {"id": hash((metric, instance)), "index": 0, "field": "value", "began": 0.0}
    return Departure(
        stream=f'{metric}{{instance="{instance}"}}',
        labels=labels,
        place=Place("j", str(instance), str(instance)),
        kin=hash(metric),
        **known | members,
    )


@given(st.lists(st.tuples(TIMES, st.none() | TIMES, st.booleans())), TIMES)
def test_filed_hold_those_that_last_at_any_time(spans, time):
    filed, kept = DepartureIndex(), []
    made = [
        departure(began=began, ended=None if length is None else began + length)
        for began, length, _ in spans
    ]
    for each in made:
        filed.add(each)
    for each, (*_, is_removed) in zip(made, spans, strict=True):
        (filed.remove if is_removed else kept.append)(each)
    ends = {each: math.inf if each.ended is None else each.ended for each in kept}
    lasting = {each for each in kept if each.began <= time < ends[each]}
    assert set(filed.lasting_at(time)) == lasting
    assert (filed.count_at(time), len(filed)) == (len(lasting), len(kept))
    assert filed.until == max(ends.values(), default=-math.inf)


METRICS = st.sampled_from(["node_memory_a", "node_memory_b", "node_cpu", "up"])
WEIGHTED = st.dictionaries(st.tuples(METRICS, st.integers(0, 5)), WEIGHTS, min_size=1)


@given(WEIGHTED, st.randoms())
def test_a_group_weighs_between_its_heaviest_and_its_sum_in_any_order(weights, random):
    weighted = [(departure(*key), weight) for key, weight in weights.items()]
    total = total_weight(weighted)
    assert max(weights.values()) - 1e-9 <= total <= sum(weights.values()) + 1e-9
    random.shuffle(weighted)
    assert math.isclose(total_weight(weighted), total)


@given(WEIGHTED)
def test_suspects_are_ranked_and_name_each_metric_once(bits):
    departures = [departure(*key, bits=own, usual=1.0, level=2.0) for key, own in bits.items()]
    suspects = [suspect for _, suspect in rank(departures, 100)]
    assert sorted(each.stream.partition("{")[0] for each in suspects) == sorted(
        {m for m, _ in bits}
    )
    assert [each.bits for each in suspects] == sorted((s.bits for s in suspects), reverse=True)


@given(st.lists(st.tuples(TIMES, WEIGHTS), max_size=20))
def test_what_a_job_has_weighed_without_a_fault_is_below_its_threshold(seen):
    threshold = Threshold()
    for hour, weight in sorted(seen):
        threshold.learn(3600 * hour, weight)
    assert all(threshold.height(3600 * (hour + 1), 1e6, 1) > weight for hour, weight in seen)
    assert threshold.height(1e8, 1e8, 1) == Threshold().height(0, 1e8, 1)


@given(st.dictionaries(st.sampled_from(["job", "route", "code"]), st.text(max_size=3)), st.text())
def test_only_the_instance_and_version_are_left_out_of_a_kin(labels, text):
    kin = kin_name("m{..}", labels)
    assert kin_name("m{}", labels | {"pod": text, "version": text}) == kin
    assert kin_name("m{..}", labels | {"device": text}) != kin
