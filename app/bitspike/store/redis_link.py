"""The link to a Redis, its Sentinels or a Cluster. Every call must be safe to repeat."""

import asyncio
import hashlib
import logging
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib.resources import files
from typing import Any, Self, TypeAlias
from urllib.parse import unquote, urlsplit

from redis import exceptions
from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from bitspike.errors import InvalidConfig, Unavailable

Word: TypeAlias = bytes | str | int | float

_RETRY_SECONDS = 3
_REPLICA_WAIT_MS = 3000
_OPTIONS: dict[str, Any] = {
    "protocol": 2,
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "max_connections": 256,
    "retry": Retry(NoBackoff(), 0),
}
_FAULTS = (exceptions.RedisError, exceptions.RedisClusterException, OSError)
_PASSING_FAULTS = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.TryAgainError,
    exceptions.AskError,
    exceptions.ReadOnlyError,
    exceptions.RedisClusterException,
    OSError,
)
_SIGNS_OF_FAILOVER = (exceptions.ReadOnlyError, exceptions.MasterDownError, exceptions.TimeoutError)
_SENTINEL_SCHEME = "+sentinel://"
_SENTINEL_PORT = 26379
_CLIENT_REPR = re.compile(r"<redis\..*?>\)>\)> - ")
"""redis-py puts a long one before each Sentinel's error."""

_logger = logging.getLogger(__name__)


class Script:
    def __init__(self, *names: str, flags: str = "") -> None:
        """With a first line like this one, Redis checks its memory before a script, not during."""
        parts = [(files("bitspike.store") / "lua" / f"{name}.lua").read_text() for name in names]
        self.source = "\n".join([f"#!lua flags={flags}", *parts])
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()


class Link:
    def __init__(self, url: str, client: Redis | RedisCluster, replicas: int) -> None:
        self.is_cluster = isinstance(client, RedisCluster)
        self.replicas = replicas
        self._url = url
        self._client: Any = client
        self._nodes: dict[str, Redis] = {}

    @classmethod
    async def open(cls, url: str, replicas: int) -> Self:
        """The URL may name any node of a Cluster."""
        link = cls(url, _client_for(Redis, url), replicas)
        try:
            servers = [await link._persist(link._describe_server)]
            if servers[0].get("cluster_enabled"):
                await link.close()
                link = cls(url, cluster := _client_for(RedisCluster, url), replicas)
                await link._persist(cluster.initialize)
                servers = [
                    await link._persist(partial(link._describe_server, target_nodes=node))
                    for node in cluster.get_primaries()
                ]
            for server in servers:
                _check_server(server)
        except BaseException:
            await link.close()
            raise
        return link

    async def _describe_server(self, **target: Any) -> Any:
        """INFO is among the @dangerous commands. HELLO tells less, but every user may send it."""
        try:
            return await self._client.info(**target)
        except exceptions.NoPermissionError:
            words = await self._client.execute_command("HELLO", **target)
        hello = dict(zip(words[::2], words[1::2], strict=True))
        is_cluster = hello[b"mode"] == b"cluster"
        return {"redis_version": hello[b"version"].decode(), "cluster_enabled": is_cluster}

    async def command(self, *words: Word) -> Any:
        return await self._persist(lambda: self._client.execute_command(*words))

    async def run(
        self, script: Script, keys: Sequence[Word], words: Sequence[Word], durably: bool = False
    ) -> Any:
        """`durably` also waits for replicas to hold all that the script wrote or read."""

        async def send(*call: Word) -> Any:
            command = (*call, len(keys), *keys, *words)
            if durably and self.replicas:
                return await self._send_and_wait(command, keys[0])
            return await self._client.execute_command(*command)

        async def attempt() -> Any:
            try:
                return await send("EVALSHA", script.sha)
            except exceptions.NoScriptError:
                return await send("EVAL", script.source)

        return await self._persist(attempt)

    async def _send_and_wait(self, command: Sequence[Word], key: Any) -> Any:
        """WAIT counts the writes of its own connection, which a Cluster client does not keep to."""
        mark = (key if isinstance(key, bytes) else key.encode()) + b":mark"
        try:
            pipeline = self._node_of(key).pipeline(transaction=False)
            pipeline.execute_command(*command).set(mark, 1).wait(self.replicas, _REPLICA_WAIT_MS)
            replies = await pipeline.execute(raise_on_error=False)
            for reply in replies:
                if isinstance(reply, Exception):
                    raise reply
        except _PASSING_FAULTS:
            await self._client.exists(key)  # This follows the key to its new node.
            raise
        if replies[2] < self.replicas:
            raise Unavailable(f"{replies[2]} of {self.replicas} replicas confirmed the write")
        return replies[0]

    def _node_of(self, key: Any) -> Any:
        if not self.is_cluster:
            return self._client
        node = self._client.get_node_from_key(key)
        if node.name not in self._nodes:
            parts = urlsplit(self._url)
            credentials = "".join(parts.netloc.rpartition("@")[:2])
            host = f"[{node.host}]" if ":" in node.host else node.host
            url = parts._replace(netloc=f"{credentials}{host}:{node.port}").geturl()
            self._nodes[node.name] = _client_for(Redis, url)
        return self._nodes[node.name]

    async def _persist(self, attempt: Callable[[], Awaitable[Any]]) -> Any:
        """Rides out a restart, a failover or a slot's migration, if it is over in a few seconds."""
        deadline, pause = time.monotonic() + _RETRY_SECONDS, 0.005
        while True:
            try:
                with _honouring_cancellation():
                    return await attempt()
            except _FAULTS as error:
                if isinstance(error, _SIGNS_OF_FAILOVER) and not self.is_cluster:
                    await self._drop_connections()
                refused = isinstance(error, exceptions.AuthenticationError)
                if refused or not isinstance(error, _PASSING_FAULTS) or time.monotonic() > deadline:
                    cause = _CLIENT_REPR.sub("", str(error))
                    raise Unavailable(f"Redis is unavailable: {cause:.200}") from error
            await asyncio.sleep(pause)
            pause = min(2 * pause, 0.2)

    async def _drop_connections(self) -> None:
        """The address may lead to a new primary, while open connections stay with the old one."""
        pool = self._client.connection_pool
        await pool.update_active_connections_for_reconnect()
        with suppress(*_FAULTS):
            await pool.disconnect(inuse_connections=False)

    async def close(self) -> None:
        is_watched = _SENTINEL_SCHEME in self._url
        sentinels = self._client.connection_pool.sentinel_manager.sentinels if is_watched else ()
        for client in (self._client, *self._nodes.values(), *sentinels):
            await client.aclose()


def _client_for(kind: type[Redis | RedisCluster], url: str) -> Any:
    try:
        return _by_sentinel(url) if _SENTINEL_SCHEME in url else kind.from_url(url, **_OPTIONS)
    except (ValueError, TypeError, exceptions.RedisClusterException):
        # The library's message could repeat a part of the password.
        raise InvalidConfig(
            "a Redis URL looks like redis://:password@host:6379, or "
            "redis+sentinel://:password@host:26379,host:26379/name?sentinel_password=password"
        ) from None


def _by_sentinel(url: str) -> Any:
    """A client of whichever node the Sentinels call the primary. The path is /name or /name/db."""
    parts = urlsplit(url.replace(_SENTINEL_SCHEME, "://", 1))
    credentials, _, hosts = parts.netloc.rpartition("@")
    name, _, database = parts.path[1:].partition("/")
    nodes = [urlsplit(f"//{host}") for host in hosts.split(",")]
    addresses = [(node.hostname, node.port or _SENTINEL_PORT) for node in nodes if node.hostname]
    if not name or len(addresses) < len(nodes):
        raise ValueError("a host or the name is missing")
    given = parse_url(f"{parts.scheme}://{credentials}@/{int(database or 0)}?{parts.query}")
    options: dict[str, Any] = {**_OPTIONS, **given, "ssl": parts.scheme == "rediss"}
    options.pop("connection_class", None)
    # A Sentinel that hangs must leave time to ask the next one.
    of_sentinels = _OPTIONS | {"socket_timeout": 1, "socket_connect_timeout": 1}
    of_sentinels |= {key: value for key, value in options.items() if key.startswith("ssl")}
    of_sentinels |= {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    sentinel = Sentinel(addresses, sentinel_kwargs=of_sentinels)
    client = sentinel.master_for(unquote(name), **options)
    client.connection_pool.make_connection()  # This refuses a misspelled option.
    return client


@contextmanager
def _honouring_cancellation() -> Iterator[None]:
    """redis-py sends under `asyncio.wait_for`, which on Python 3.11 can swallow a cancellation."""
    task = asyncio.current_task()
    assert task is not None
    requests = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > requests:
            raise asyncio.CancelledError


def _check_server(info: dict[str, Any]) -> None:
    if "sentinel_masters" in info:
        raise InvalidConfig("this is a Sentinel: its URL looks like redis+sentinel://host/name")
    if int(str(info["redis_version"]).partition(".")[0]) < 7:
        raise InvalidConfig(f"bitspike needs Redis 7 or later, not {info['redis_version']}")
    if "maxmemory_policy" not in info:
        _logger.warning(
            "Redis does not show its settings to this user, who may need +info. "
            "Make sure of `maxmemory-policy noeviction` and `appendonly yes`."
        )
    elif (policy := info["maxmemory_policy"]) != "noeviction":
        raise InvalidConfig(
            f"this Redis has the maxmemory-policy {policy}, under which it could evict "
            "bitspike's keys: set it to noeviction"
        )
    if not info.get("aof_enabled", True):
        _logger.warning(
            "This Redis has no append-only file, so a restart of it loses rows: "
            "set `appendonly yes` and `appendfsync always`."
        )
