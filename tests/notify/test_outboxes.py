"""What is sent and when, with the clock in the test's hands."""

import base64
import json
import math
import time
from datetime import datetime

import msgspec
import pytest
from standardwebhooks import Webhook as Verifier

from bitspike.errors import InvalidConfig
from bitspike.http.config_file import load_config_file
from bitspike.model.incidents import Incident
from bitspike.notify.alertmanager import AlertmanagerOutbox
from bitspike.notify.events import prometheus_labels
from bitspike.notify.settings import Alertmanager, Webhook
from bitspike.notify.webhooks import WebhookOutbox
from bitspike.shards.incidents import IncidentNotice, IncidentRecord
from tests.notify.receivers import SECRET

URL = "http://127.0.0.1/unused"


def notice(kind="opened", stream="cpu", severity="critical", at=1000, labels=None, score=30):
    incident = Incident(
        id=1,
        severity=severity,
        explanation="Too high.",
        opened_row=5,
        opened_at=None,
        score=score,
        resolution="recovered" if kind == "resolved" else None,
    )
    return IncidentNotice(
        kind, IncidentRecord(f"id-{stream}", stream, labels or {}, at, at, incident)
    )


def outbox_with(*notices, state=b"", **options):
    destination = Webhook(
        **{"name": "a", "type": "webhook", "url": URL, "secrets": [SECRET]} | options
    )
    outbox = WebhookOutbox(destination, "https://bitspike.example/", state)
    for each in notices:
        outbox.take(each, each.at)
    return outbox


def streams_in(message):
    return [event["incident"]["stream"] for event in json.loads(message.body)["data"]["events"]]


class TestWebhooks:
    def test_events_wait_for_company_and_messages_keep_their_distance(self):
        outbox = outbox_with(notice(stream="a"), notice(stream="b", at=1003))
        assert outbox.due() == 1005
        assert streams_in(outbox.message(1005)) == ["a", "b"]
        assert outbox.answered(200, 1005) and outbox.due() == math.inf
        outbox.take(notice(stream="c", at=1006), 1006)
        assert outbox.due() == 1035

    def test_filters(self):
        notices = [
            notice(stream="web-warned", severity="warning"),
            notice("escalated", "web-worse"),
            notice(stream="db"),
            notice(stream='web_up{env="dev"}', labels={"__name__": "web_up", "env": "dev"}),
        ]
        outbox = outbox_with(*notices, include=["web*"], exclude=['{env="dev"}'])
        assert streams_in(outbox.message(0)) == ["web-worse"]
        assert len(streams_in(outbox_with(*notices, severity="warning").message(0))) == 4

    @pytest.mark.parametrize("status", [302, 400, 429, 500])
    def test_a_retry_is_the_same_message_even_after_a_restart(self, status):
        outbox = outbox_with(notice())
        first = outbox.message(1005)
        assert not outbox.answered(status, 1005)
        restarted = outbox_with(state=outbox.state())
        again = restarted.message(2000)
        assert restarted.room() == 0
        assert (again.body, again.headers["webhook-id"]) == (
            first.body,
            first.headers["webhook-id"],
        )
        assert again.headers["webhook-timestamp"] == "2000"

    def test_a_message_that_is_too_large_is_halved(self):
        outbox, received = outbox_with(*(notice(stream=f"s{n}") for n in range(9))), []
        while outbox.due() < math.inf:
            streams = streams_in(outbox.message(0))
            received += streams if len(streams) <= 3 else []
            outbox.answered(200 if len(streams) <= 3 else 413, 0)
        assert received == [f"s{n}" for n in range(9)]

    def test_either_secret_verifies_during_a_rotation(self):
        secrets = [SECRET, "whsec_" + base64.b64encode(bytes(32)).decode()]
        message = outbox_with(notice(stream="é/x"), secrets=secrets).message(time.time())
        for secret in secrets:
            [event] = Verifier(secret).verify(message.body, message.headers)["data"]["events"]
            assert event["url"] == "https://bitspike.example/#/streams/%C3%A9%2Fx"

    def test_slack_lists_the_worst_and_keeps_names_as_text(self):
        notices = [notice(stream=f"s{n}", score=n) for n in range(2000)]
        notices += [notice(stream="<!channel> & co", score=5000), notice("resolved", "s1999")]
        body = json.loads(outbox_with(*notices, type="slack").message(0).body)
        heading, *lines, rest = body["text"].splitlines()
        assert (heading, rest) == ("Incidents: 2,001 opened, 1 resolved", "and 1,991 more")
        assert lines[0].startswith("[critical] &lt;!channel&gt; &amp; co: Too high. https://")
        assert lines[1].startswith("[critical] s1998: ")
        assert body["mrkdwn"] is False

    def test_slack_never_gets_an_invalid_message_again(self, caplog):
        outbox = outbox_with(notice(stream="first"), type="slack")
        assert b"first" in outbox.message(0).body and outbox.answered(400, 0)
        outbox = outbox_with(state=outbox.state(), type="slack")
        counts = outbox.message(0).body
        assert b"1 opened" in counts and b"first" not in counts
        assert outbox.answered(400, 0) and outbox.due() == math.inf
        assert "id-first-opened" in caplog.text
        outbox.take(notice(stream="second"), 0)
        assert b"second" in outbox.message(0).body


class TestAlertmanager:
    @staticmethod
    def outbox(state=b"", **options):
        destination = Alertmanager(name="a", type="alertmanager", url=URL, **options)
        return AlertmanagerOutbox(destination, None, state)

    @staticmethod
    def post(outbox, now):
        """Whether each alert that is posted at this time is firing, by severity."""
        alerts = json.loads(outbox.message(now).body)
        assert outbox.answered(200, now)
        ends = {
            each["labels"]["severity"]: datetime.fromisoformat(each["endsAt"]) for each in alerts
        }
        return {severity: end.timestamp() > now for severity, end in ends.items()}

    def test_a_firing_alert_is_repeated_also_after_a_restart(self):
        outbox = self.outbox()
        outbox.take(notice(), 1000)
        assert self.post(outbox, 1000) == {"critical": True}
        restarted = self.outbox(outbox.state())
        assert 1000 < restarted.due() <= 1060
        assert self.post(restarted, 5000) == {"critical": True}

    def test_a_brief_incident_fires_long_enough_to_page_then_is_forgotten(self):
        outbox, posts = self.outbox(), {}
        outbox.take(notice(), 1000)
        outbox.take(notice("resolved"), 1000)
        outbox.message(1000)
        assert not outbox.answered(500, 1000)
        while (now := max(outbox.due(), 2000)) < math.inf:
            posts[now] = self.post(outbox, now)["critical"]
        assert min(now for now, is_firing in posts.items() if not is_firing) == 2330
        assert posts[2000] and 2330 + 240 < max(posts) <= 2330 + 300

    def test_an_alert_stored_under_its_stream_resolves_with_the_labels_that_it_had(self):
        labels = {"stream": "cpu", "alertname": "BitspikeIncident", "severity": "critical"}
        alert = {"content": {"labels": labels, "annotations": {"incident": "id-cpu"}}}
        stored = {"type": 1, "by_key": {("cpu", "critical"): alert | {"held_until": 945.0}}}
        outbox = self.outbox(msgspec.msgpack.encode(stored))
        outbox.take(notice("resolved"), 1000)
        assert json.loads(outbox.message(1000).body)[0]["labels"] == labels
        assert self.post(outbox, 1000) == {"critical": False}

    def test_events_wait_in_the_feed_while_alertmanager_is_away(self):
        outbox = self.outbox()
        for number in range(outbox.room()):
            outbox.take(notice(stream=f"s{number}"), 1000)
        assert outbox.room() == 0
        self.post(outbox, 1000)
        assert outbox.room() > 0

    def test_an_escalation_ends_the_warning(self):
        outbox = self.outbox(severity="warning", hold=0)
        outbox.take(notice(severity="warning"), 1000)
        assert self.post(outbox, 1000) == {"warning": True}
        outbox.take(notice("escalated", at=1001), 1001)
        assert self.post(outbox, 1001) == {"warning": False, "critical": True}


def test_source_labels_never_replace_ours_or_each_other():
    labels = {"__name__": "m", "severity": "a", "x.y": "b", "x_y": "c", "__z": "d", "1": "e"}
    assert prometheus_labels("s", labels) == {
        "stream": "s",
        "metric": "m",
        "exported_severity": "a",
        "x_y": "b",
        "exported_x_y": "c",
        "exported___z": "d",
        "exported_1": "e",
    }


class TestConfigFile:
    @staticmethod
    def load(folder, destination):
        path = folder / "bitspike.yaml"
        path.write_text(f"notify:\n  destinations:\n    - {destination}\n")
        return load_config_file(path)

    def test_secrets_come_from_the_environment(self, tmp_path, monkeypatch):
        monkeypatch.setenv("HOOK", "hunter2")
        config = self.load(tmp_path, '{name: a, type: slack, url: "http://127.0.0.1/${HOOK}"}')
        assert config.notify.destinations[0].url.get_secret_value().path == "/hunter2"
        assert "hunter2" not in repr(config)

    @pytest.mark.parametrize(
        ("destination", "cause"),
        [
            ("{name: a, type: slack, url: hunter2}", "destinations.0.slack.url"),
            (f"{{name: a, type: webhook, url: '{URL}', secrets: [hunter2]}}", "24 to 64"),
            (f"{{name: a, type: webhook, url: '{URL}'}}", "needs `secrets`"),
            (f'{{name: a, type: slack, url: "{URL}", headers: {{a: "hunter2\\n"}}}}', "ASCII"),
            ("{name: a, type: slack, url: '${UNSET_HOOK}'}", "'UNSET_HOOK' is not set"),
            ("{url: 'hunter2}", "line 3"),
        ],
    )
    def test_errors_name_the_cause_but_no_secret(self, tmp_path, destination, cause):
        with pytest.raises(InvalidConfig, match=cause) as refusal:
            self.load(tmp_path, destination)
        assert "hunter2" not in str(refusal.value)
