"""Real bitspike servers, Redis servers and Redis Clusters for tests, on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import httpx
import redis

from tests.programs import free_port, require, wait_until

STORES = ["sqlite", "redis"]
REDIS_CONFIG = Path(__file__).parents[1] / "docker" / "redis.conf"


def stream_path(name, route=""):
    return f"/v1/streams/{quote(name, safe='')}{route}"


class Program:
    """A process that can be killed, and started again on the same port and files."""

    def __init__(self, command, folder, port, env=None):
        self.command = [str(word) for word in command]
        self.folder = Path(folder)
        self.port = port
        self.env = env
        self.log = self.folder / f"{Path(self.command[0]).name}-{port}.log"
        self.process = None

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), 500, self.command[0])
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        """kill -9, of its workers too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_error):
        if self.process is not None and self.process.returncode is None:
            self.kill()


class Server(Program):
    def __init__(self, folder, arguments, env, probe):
        port = free_port()
        program = Path(sys.executable).with_name("bitspike")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("BITSPIKE_")}
        command = [program, "serve", "--port", port, *arguments]
        super().__init__(command, folder, port, inherited | env)
        self.url = f"http://127.0.0.1:{port}"
        self.probe = probe
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def is_ready(self):
        try:
            return self.http.get(self.probe).status_code == 200
        except httpx.TransportError:
            return False

    def __exit__(self, *_error):
        self.http.close()
        super().__exit__()


def serving(folder, *arguments, env=None, probe="/readyz"):
    """`bitspike serve` with `folder` as its working folder, and so its data in there."""
    return Server(folder, arguments, env or {}, probe)


class Redis(Program):
    def __init__(self, folder, *options, program="redis-server", config=None):
        port = free_port()
        folder = Path(folder) / f"redis-{port}"
        folder.mkdir(parents=True)
        # A copy, since a Sentinel has this file rewritten.
        (folder / "redis.conf").write_text(config or REDIS_CONFIG.read_text())
        command = [require(program), folder / "redis.conf", "--bind", "127.0.0.1", "--port", port]
        super().__init__([*command, *options], folder, port)
        self.url = f"redis://127.0.0.1:{port}"
        password = dict(pairwise(options)).get("--requirepass")
        self.client = redis.Redis(
            port=port, password=password, retry=None, decode_responses=True, protocol=2
        )

    def is_ready(self):
        try:
            return self.client.ping()
        except redis.RedisError:
            return False


def redis_server(folder, *options, program="redis-server"):
    """With the configuration that docker/ ships."""
    return Redis(folder, *options, program=program)


class Sentinel(Redis):
    """Watches `primary` under the name `main`, and decides alone."""

    def __init__(self, folder, primary, password):
        config = (
            f"sentinel monitor main 127.0.0.1 {primary.port} 1\n"
            f"sentinel auth-pass main {primary.client.get_connection_kwargs()['password']}\n"
            "sentinel down-after-milliseconds main 1000\n"
            "sentinel failover-timeout main 3000\n"
        )
        super().__init__(folder, "--requirepass", password, program="redis-sentinel", config=config)


class Cluster:
    def __init__(self, nodes):
        self.nodes = nodes
        self.url = nodes[0].url

    def is_ready(self):
        return all(
            node.is_ready() and node.client.cluster("info")["cluster_state"] == "ok"
            for node in self.nodes
            if node.process.returncode is None
        )

    def masters(self):
        return [node for node in self.nodes if node.client.role()[0] == "master"]

    def replica_of(self, master):
        def follows(node):
            status = node.client.info("replication")
            return status.get("master_port") == master.port and status["master_link_status"] == "up"

        return wait_until(lambda: next(filter(follows, self.nodes), None), what="a replica")


@contextmanager
def redis_cluster(folder, replicas=0, program="redis-server"):
    """Three masters, each with this many replicas."""
    options = ["--cluster-enabled", "yes", "--cluster-node-timeout", 2000]
    options += ["--repl-diskless-sync-delay", 0]
    with ExitStack() as stack:
        nodes = [
            stack.enter_context(
                Redis(folder, *options, "--cluster-port", free_port(), program=program)
            )
            for _ in range(3 * (1 + replicas))
        ]
        addresses = [f"127.0.0.1:{node.port}" for node in nodes]
        create = [require("redis-cli", "redis-server"), "--cluster", "create", *addresses]
        create += ["--cluster-replicas", str(replicas), "--cluster-yes"]
        subprocess.run(create, check=True, capture_output=True)
        cluster = Cluster(nodes)
        wait_until(cluster.is_ready, what="the cluster")
        yield cluster


@contextmanager
def store_arguments(store, folder):
    """The options of `bitspike serve` for a new store: "sqlite", "redis" or "cluster"."""
    if store == "sqlite":
        yield ["--data-dir", str(Path(folder) / "data")]
        return
    with (redis_server if store == "redis" else redis_cluster)(folder) as server:
        yield ["--redis-url", server.url]
