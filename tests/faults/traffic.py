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

WRITERS = 8
STREAMS = ["a", "b", "c", "d"]


class Traffic:
    """Each writer sends a batch under one key, to any worker, until it is acknowledged."""

    def __init__(self, urls, streams):
        self.urls = urls
        self.acknowledged = {name: [] for name in streams}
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
                self.acknowledged[name].append((self.send(http, name, request, random), values))

    def send(self, http, name, request, random):
        deadline = time.monotonic() + 300
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                url = random.choice(self.urls)
                reply = http.post(f"{url}/v1/streams/{name}/observations", **request)
                if reply.status_code != 503:
                    return reply.raise_for_status().json()
            time.sleep(0.02)
        raise TimeoutError("a batch was never acknowledged")

    def count(self):
        for writer in self.writers:
            if writer.done():
                writer.result()
        return sum(map(len, self.acknowledged.values()))

    def let_pass(self, batches=40):
        target = self.count() + batches
        wait_until(lambda: self.count() >= target, 300, "writes")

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

            def listed(name=name):
                found = server.http.get("/v1/incidents", params={"stream": name, "limit": 1000})
                return sorted((each["id"], each["state"]) for each in found.json()["incidents"])

            expected = sorted(incidents.items())
            wait_until(lambda: listed() == expected, what="the incidents")  # noqa: B023


@contextmanager
def writing(urls, streams=STREAMS):
    traffic = Traffic(urls, streams)
    with ThreadPoolExecutor(WRITERS) as pool:
        traffic.writers = [pool.submit(traffic.write, writer) for writer in range(WRITERS)]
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
