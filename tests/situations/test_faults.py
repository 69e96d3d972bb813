"""One fault, one page, with its cause: a simulated fleet, sent to a real server."""

import pytest

from tests.situations import fleet
from tests.situations.fleet import CAUSES, Fault, Fleet, is_cause
from tests.situations.replay import send, situations

START, STOP, END = 700, 760, 900


def pages(server, own):
    return situations(server.http, severity="critical", match=own.match)


@pytest.mark.parametrize("kind", CAUSES)
def test_a_fault_pages_once_stays_open_and_resolves(server, own, kind):
    simulated = Fleet(END, [Fault(kind, START, STOP)], seed=101, start=own.start)
    series = own(simulated.series)
    send(server.http, series, 1500, until=simulated.time(START))
    assert pages(server, own) == []

    send(server.http, series, 15, simulated.time(START), simulated.time(START + 12))
    [page] = pages(server, own)
    assert any(is_cause(suspect, kind) for suspect in page["suspects"][:3])

    send(server.http, series, 150, simulated.time(START + 12), simulated.time(STOP))
    assert [(each["id"], each["state"]) for each in pages(server, own)] == [(page["id"], "open")]

    send(server.http, series, 150, simulated.time(STOP))
    [ended] = pages(server, own)
    assert ended["id"] == page["id"]
    assert simulated.time(STOP) < ended["resolved_at"] < simulated.time(STOP + 40)
    assert ended["resolution"] == ("stale" if kind == fleet.SLOW_REPLACEMENT else "recovered")


def test_a_page_says_what_where_since_when_and_why(server, own):
    faults = [Fault(fleet.SLOW_DEPENDENCY, START, STOP)]
    simulated = Fleet(START + 12, faults, [START - 50], seed=102, start=own.start)
    send(server.http, own(simulated.series), 600)
    [page] = pages(server, own)
    wrong, cause = page["summary"].split(" Likeliest cause: ")
    assert (
        "http_request_duration_seconds" in wrong and f"instances of {own.prefix}web rose" in wrong
    )
    assert cause.startswith(f"mean of db_query_duration_seconds on {own.prefix}db-0:9187")
    assert simulated.time(START) <= page["started_at"] < simulated.time(START + 1)
    assert "version=1.1" in page["summary"] and "version=1.1" in page["notes"][0]
    assert max(suspect["count"] for suspect in page["suspects"]) == 20

    span = {"from": simulated.time(START), "to": simulated.time(START + 5), "match": own.match}
    suspects = server.http.get("/v1/suspects", params=span).json()["suspects"]
    assert any(is_cause(each, fleet.SLOW_DEPENDENCY) for each in suspects[:3])
    assert [each["bits"] for each in suspects] == sorted(
        (s["bits"] for s in suspects), reverse=True
    )
    surprise = server.http.get("/v1/surprise", params=span | {"points": 5}).json()
    assert surprise["groups"][0]["name"] == f"{own.prefix}web"
    assert sum(surprise["total"]) == pytest.approx(
        sum(sum(group["bits"]) for group in surprise["groups"]), abs=2
    )


@pytest.mark.parametrize(
    "kinds",
    [
        (fleet.SLOW_INSTANCE, fleet.FULL_QUEUE),
        (fleet.SLOW_INSTANCE, fleet.DEAD_INSTANCE),
        (fleet.SLOW_INSTANCE, fleet.NEW_ERROR),
        (fleet.SLOW_DEPENDENCY, fleet.FULL_QUEUE),
    ],
)
def test_two_unrelated_faults_at_once_are_two_situations(server, own, kinds):
    faults = [Fault(kind, START, STOP, replica) for replica, kind in enumerate(kinds)]
    send(server.http, own(Fleet(END, faults, seed=103, start=own.start).series), 300)
    found = pages(server, own)
    assert len(found) == 2
    firsts = {each["suspects"][0]["stream"].partition("{")[0] for each in found}
    assert len(firsts) == 2


def test_a_second_dead_instance_pages_while_the_first_is_still_dead(server, own):
    faults = [Fault(fleet.DEAD_INSTANCE, 300, END, 1), Fault(fleet.DEAD_INSTANCE, START, END, 2)]
    send(server.http, own(Fleet(END, faults, seed=104, start=own.start).series), 600)
    instances = [each["labels"]["instance"] for each in pages(server, own)]
    assert instances == [f"{own.prefix}web-0-{replica}:8080" for replica in (1, 2)]


def test_deploys_sawteeth_and_rare_errors_page_nobody(server, own):
    simulated = Fleet(3000, deploys=[300, 1200, 2400], seed=105, start=own.start)
    send(server.http, own(simulated.series), 1500)
    assert pages(server, own) == []
    assert server.http.get("/v1/incidents", params={"match": own.match}).json()["incidents"]


def test_a_pause_in_all_scraping_is_no_silence(server, own):
    simulated = Fleet(400, seed=106, start=own.start)
    kept = [(each, abs(each.times - simulated.time(300)) > 600) for each in simulated.series]
    series = [
        each._replace(times=each.times[is_kept], values=each.values[is_kept])
        for each, is_kept in kept
        if is_kept.any()
    ]
    send(server.http, own(series), 5, until=simulated.time(30))
    send(server.http, own(series), 600, simulated.time(30), simulated.time(330))
    send(server.http, own(series), 5, simulated.time(330))
    assert situations(server.http, match=own.match, severity="critical") == []


def test_a_fault_on_hundreds_of_instances_is_one_situation_that_counts_them(server, own):
    faults = [Fault(fleet.SLOW_DEPENDENCY, 100, 112)]
    send(server.http, own(Fleet(112, faults, seed=107, start=own.start, replicas=200).series), 300)
    [page] = pages(server, own)
    assert any(is_cause(each, fleet.SLOW_DEPENDENCY) for each in page["suspects"][:3])
    assert f"on 200 instances of {own.prefix}web rose" in page["summary"]


def test_a_deploy_whose_new_pods_are_heard_of_last_pages_nobody(server, own):
    simulated = Fleet(200, deploys=[120], seed=108, start=own.start)
    series = own(simulated.series)
    new = [each for each in series if "web-1-" in each.labels["instance"]]
    send(server.http, [each for each in series if "web-1-" not in each.labels["instance"]], 600)
    assert "stopped reporting" in pages(server, own)[0]["summary"]
    send(server.http, new, 600)
    assert pages(server, own) == []


def test_a_fault_is_one_situation_though_its_histograms_come_long_after_the_rest(server, own):
    faults = [Fault(fleet.SLOW_DEPENDENCY, 300, 400)]
    simulated = Fleet(500, faults, seed=109, start=own.start, replicas=8)
    series = own(simulated.series)
    for start in range(0, 500, 50):
        for is_late in (False, True):
            part = [each for each in series if ("duration" in each.metric) == is_late]
            send(server.http, part, 1e9, simulated.time(start), simulated.time(start + 50))
            found = pages(server, own)
    assert [each["resolution"] for each in found] == ["recovered"]
    assert found[0]["resolved_at"] > simulated.time(400)


def test_a_deploy_within_one_large_request_pages_nobody(server, own):
    simulated = Fleet(400, deploys=[180], seed=110, start=own.start, replicas=70)
    send(server.http, own(simulated.series), 1800)
    assert pages(server, own) == []
