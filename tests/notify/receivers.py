"""A loopback receiver of notifications, and servers that are configured to use it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from tests.programs import free_port
from tests.servers import serving, stream_path

SECRET = "whsec_" + "c2VjcmV0" * 4
NOISE = np.random.default_rng(0).normal(100, 1, 600).round(2).tolist()
SPIKE = 500.0


class Delivery(NamedTuple):
    headers: dict
    body: bytes
    status: int

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Its port is known, but closed, until `with`. `answer` gives the status for each body.

    `reply` and `reply_headers` go with every status that is an error.
    """

    def __init__(self, answer=lambda body: 204, reply=b"", reply_headers=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/hook"
        self.answer = answer
        self.reply = reply
        self.reply_headers = reply_headers or {}
        self.deliveries = []

    def events(self):
        taken = [each for each in self.deliveries if each.status < 300]
        return [event for each in taken for event in each.json["data"]["events"]]

    def __enter__(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                status = receiver.answer(body)
                receiver.deliveries.append(Delivery(dict(self.headers), body, status))
                self.send_response(status)
                for header in receiver.reply_headers.items() if status >= 400 else ():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(receiver.reply if status >= 400 else b"")

            def log_message(self, *_arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_error):
        self._server.shutdown()
        self._server.server_close()


def webhook(receiver, **options):
    quick = {"group_wait": 0, "group_interval": 0}
    return (
        {"name": "ops", "type": "webhook", "url": receiver.url, "secrets": [SECRET]}
        | quick
        | options
    )


def configured(folder, *arguments, env=None, **sections):
    path = folder / "bitspike.yaml"
    path.write_text(json.dumps(sections))
    return serving(folder, "--config", path, *arguments, env=env)


def observe(server, name, values):
    reply = server.http.post(stream_path(name, "/observations"), json={"values": values})
    return reply.raise_for_status().json()


def metric_samples(server):
    """The page at /metrics, as a list of prometheus_client's samples."""
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def metric(server, name, **labels):
    """The sum of the matching series."""
    samples = metric_samples(server)
    return sum(
        each.value
        for each in samples
        if each.name == name and labels.items() <= each.labels.items()
    )
