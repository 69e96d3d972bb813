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
from redis.backoff import ExponentialBackoff, NoBackoff

from bitspike.errors import InvalidConfig, Unavailable

Word: TypeAlias = bytes | str | int | float

_RETRY_SECONDS = 3
_REPLICA_WAIT_MS = 3000
_FIRST_COUNT_MS, _COUNT_MS = 20, 1000
_COUNTLESS = 1000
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
_UNTIL_STOPPED = Retry(ExponentialBackoff(cap=0.2, base=0.0025), -1, _FAULTS)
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
    def __init__(self, url: str, client: Redis | RedisCluster, replicas: int | None) -> None:
        """With `replicas` None, a durable write waits for those that have been keeping up."""
        self.is_cluster = isinstance(client, RedisCluster)
        self._required = replicas
        self._following: dict[Redis, int] = {}
        """For each primary, how many replicas kept up when it was last asked."""
        self._counting: asyncio.Task[None] | None = None
        self._url = url
        self._client: Any = client
        self._nodes: dict[str, Redis] = {}

    @classmethod
    async def open(cls, url: str, replicas: int | None) -> Self:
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
            if replicas is None:
                await link._count_replicas(_FIRST_COUNT_MS)
                link._counting = asyncio.create_task(link._keep_counting())
        except BaseException:
            await link.close()
            raise
        return link

    @property
    def has_replicas(self) -> bool:
        return bool(self._required or any(self._following.values()))

    async def _keep_counting(self) -> None:
        while True:
            await asyncio.gather(self._count_replicas(_COUNT_MS), asyncio.sleep(_COUNT_MS / 1000))

    async def _count_replicas(self, milliseconds: int) -> None:
        """By waiting for more than there can be, since a restricted user may not ask INFO."""

        async def count(primary: Redis) -> None:
            with suppress(*_FAULTS), _honouring_cancellation():
                self._following[primary] = await primary.wait(_COUNTLESS, milliseconds)

        nodes = self._client.get_primaries() if self.is_cluster else [None]
        await asyncio.gather(*(count(self._client_of(node)) for node in nodes))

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
            if durably and self.has_replicas:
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
            primary = self._client_of(
                self._client.get_node_from_key(key) if self.is_cluster else None
            )
            replicas = self._required or self._following.get(primary, 0)
            pipeline = primary.pipeline(transaction=False)
            pipeline.execute_command(*command).set(mark, 1).wait(replicas, _REPLICA_WAIT_MS)
            replies = await pipeline.execute(raise_on_error=False)
            for reply in replies:
                if isinstance(reply, Exception):
                    raise reply
        except _PASSING_FAULTS:
            await self._client.exists(key)  # This follows the key to its new node.
            raise
        if replies[2] < replicas:
            raise Unavailable(f"{replies[2]} of {replicas} replicas confirmed the write")
        return replies[0]

    def _client_of(self, node: Any) -> Any:
        """For one node of a Cluster, or with None, for the only one."""
        if node is None:
            return self._client
        if node.name not in self._nodes:
            parts = urlsplit(self._url)
            credentials = "".join(parts.netloc.rpartition("@")[:2])
            host = f"[{node.host}]" if ":" in node.host else node.host
            url = parts._replace(netloc=f"{credentials}{host}:{node.port}").geturl()
            self._nodes[node.name] = _client_for(Redis, url)
        return self._nodes[node.name]

    async def _persist(self, attempt: Callable[[], Awaitable[Any]]) -> Any:
        """Rides out a restart, a failover or a slot's migration, if it is over in a few seconds."""
        deadline = time.monotonic() + _RETRY_SECONDS

        async def cancellable_attempt() -> Any:
            with _honouring_cancellation():
                return await attempt()

        async def recover_or_stop(error: Exception) -> None:
            if isinstance(error, _SIGNS_OF_FAILOVER) and not self.is_cluster:
                await self._drop_connections()
            refused = isinstance(error, exceptions.AuthenticationError)
            if refused or not isinstance(error, _PASSING_FAULTS) or time.monotonic() > deadline:
                cause = _CLIENT_REPR.sub("", str(error))
                raise Unavailable(f"Redis is unavailable: {cause:.200}") from error

        return await _UNTIL_STOPPED.call_with_retry(cancellable_attempt, recover_or_stop)

    async def _drop_connections(self) -> None:
        """The address may lead to a new primary, while open connections stay with the old one."""
        pool = self._client.connection_pool
        await pool.update_active_connections_for_reconnect()
        with suppress(*_FAULTS):
            await pool.disconnect(inuse_connections=False)

    async def close(self) -> None:
        if self._counting is not None:
            self._counting.cancel()
            await asyncio.wait([self._counting])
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
