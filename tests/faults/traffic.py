"""Writers that keep going through faults, and the check that their rows were each counted once."""

import itertools
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import numpy as np

from bitspike import Stream
from tests.programs import wait_until
from tests.protocols import wire

WRITERS = 8
STREAMS = ["a", "b", "c", "d"]
SENDERS, SERIES = 2, 60


class Traffic:
    """Each writer sends a batch under one key, to any worker, until it is acknowledged.

    Each sender does the same by remote-write, with a few scrapes of its own series at a time.
    """

    def __init__(self, urls, streams):
        self.urls = urls
        self.acknowledged = {name: [] for name in streams}
        self.scrapes = [[] for _ in range(SENDERS)]
        self.stopping = False
        self.writers = []

    def write(self, writer):
        random = np.random.default_rng(writer)
        with httpx.Client(timeout=60, trust_env=False) as http:
            for number in itertools.count():
                if self.stopping:
                    return
                name = random.choice(list(self.acknowledged))
                values = random.normal(size=random.choice([1, 1, 5, 100]))
                values[0] += 1000 * (random.random() < 0.02)
                request = {
                    "json": {"values": values.tolist()},
                    "headers": {"Idempotency-Key": f"{writer}-{number}"},
                }
                reply = self.send(http, f"/v1/streams/{name}/observations", request, random)
                self.acknowledged[name].append((reply.json(), values))

    def scrape(self, sender):
        random, scrapes = np.random.default_rng(sender), self.scrapes[sender]
        with httpx.Client(timeout=60, trust_env=False) as http:
            while not self.stopping:
                values = random.normal(size=(random.choice([1, 1, 1, 8]), SERIES)).round(3)
                values += 1000 * (random.random(values.shape) < 0.002)
                series = [
                    (f"s{sender}_{number}", {}, list(enumerate(own, 1 + len(scrapes))))
                    for number, own in enumerate(values.T.tolist())
                ]
                body = wire.snappy(wire.write_request(series))
                request = {"content": body, "headers": wire.REMOTE_WRITE_HEADERS}
                self.send(http, "/api/v1/write", request, random)
                scrapes.extend(values)

    def send(self, http, path, request, random):
        deadline = time.monotonic() + 300
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                reply = http.post(random.choice(self.urls) + path, **request)
                if reply.status_code != 503:
                    return reply.raise_for_status()
            time.sleep(0.02)
        raise TimeoutError("a batch was never acknowledged")

    def count(self):
        for writer in self.writers:
            if writer.done():
                writer.result()
        return sum(map(len, self.acknowledged.values()))

    def let_pass(self, batches=40):
        target, scrapes = self.count() + batches, min(map(len, self.scrapes))
        wait_until(lambda: self.count() >= target, 300, "writes")
        wait_until(lambda: self.count() and min(map(len, self.scrapes)) > scrapes, 300, "scrapes")

    def check(self, server):
        """Every reply, and what is now stored, equals a serial replay, bit for bit."""
        for name, batches in self.acknowledged.items():
            replay, incidents = Stream(), {}
            for reply, values in sorted(batches, key=lambda batch: batch[0]["n"]):
                scores = replay.observe(values)
                assert (reply["n"], reply["total_bits"]) == (scores.n, scores.total_bits)
                assert reply["score"] == scores.score.tolist()
                incidents |= {incident.id: incident.state for incident in scores.incidents}
            stored = server.http.post(f"/v1/streams/{name}/score", json={"values": [0.5]}).json()
            assert (stored["n"], stored["total_bits"]) == (
                replay.n + 1,
                replay.score(0.5).total_bits,
            )
            check_incidents(server, name, incidents)
        for sender, scrapes in enumerate(self.scrapes):
            for number in range(0, SERIES, 3):
                name, values = f"s{sender}_{number}", np.array(scrapes)[:, number]
                scores = Stream().observe(values, 1 + np.arange(len(values)))
                history = server.http.get(f"/v1/streams/{name}/history").json()
                assert (history["n"], history["total_bits"][-1]) == (scores.n, scores.total_bits)
                assert history["score"] == scores.score.tolist()[-512:]
                check_incidents(server, name, {each.id: each.state for each in scores.incidents})


def check_incidents(server, name, states):
    def listed():
        found = server.http.get("/v1/incidents", params={"stream": name, "limit": 1000})
        return sorted((each["id"], each["state"]) for each in found.json()["incidents"])

    wait_until(lambda: listed() == sorted(states.items()), what="the incidents")


@contextmanager
def writing(urls, streams=STREAMS):
    traffic = Traffic(urls, streams)
    with ThreadPoolExecutor(WRITERS + SENDERS) as pool:
        traffic.writers = [pool.submit(traffic.write, writer) for writer in range(WRITERS)]
        traffic.writers += [pool.submit(traffic.scrape, sender) for sender in range(SENDERS)]
        try:
            traffic.let_pass()
            yield traffic
            traffic.let_pass()
        finally:
            traffic.stopping = True
    traffic.count()


class Relay:
    """Passes connections on to a port, and can drop one between a request and its reply."""

    def __init__(self, port):
        self.drops = 0
        self.marker = None
        """The next request that holds these bytes gets through, but its reply does not."""
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_error):
        self._listener.close()

    def drop_reply_to(self, marker):
        before, self.marker = self.drops, marker
        wait_until(lambda: self.drops > before, what="a reply to drop")

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        doomed = threading.Event()

        def forward():
            with suppress(OSError):
                while request := client.recv(1 << 16):
                    if (marker := self.marker) and marker in request:
                        self.marker = None
                        doomed.set()
                    server.sendall(request)
                server.shutdown(socket.SHUT_RDWR)

        with suppress(OSError), socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=forward, daemon=True).start()
            while (reply := server.recv(1 << 16)) and not doomed.is_set():
                client.sendall(reply)
            self.drops += doomed.is_set()
        # Closing alone tells the client nothing while another thread is reading from it.
        with suppress(OSError), client:
            client.shutdown(socket.SHUT_RDWR)
