"""Real processes are killed, and connections dropped, under eight writers and two senders."""

from contextlib import ExitStack, contextmanager

import psutil
from redis.crc import key_slot

from bitspike.service.names import id_of
from bitspike.service.pieces import shard_of
from bitspike.store.redis_layout import CLUSTER_SHARDS, spread_shards
from tests.faults.traffic import STREAMS, Relay, writing
from tests.programs import is_listening, wait_until
from tests.servers import redis_cluster, redis_server, serving

COMMIT = b":lane:"


@contextmanager
def two_workers(folder, *arguments):
    """Writers on two servers, one behind a relay. On the way out, their streams are checked."""
    with ExitStack() as stack:
        workers = [stack.enter_context(serving(folder, *arguments)) for _ in range(2)]
        relay = stack.enter_context(Relay(workers[0].port))
        with writing([f"http://127.0.0.1:{relay.port}", workers[1].url]) as traffic:
            yield traffic
            relay.drop_reply_to(b"/observations")
            relay.drop_reply_to(b"/api/v1/write")
            for worker in workers:
                traffic.let_pass()
                worker.kill()
                traffic.let_pass()
                worker.start()
        traffic.check(workers[0])


def test_sqlite(tmp_path):
    with two_workers(tmp_path):
        pass


def test_redis(tmp_path):
    with (
        redis_server(tmp_path) as redis,
        Relay(redis.port) as relay,
        two_workers(tmp_path, "--redis-url", f"redis://127.0.0.1:{relay.port}") as traffic,
    ):
        for _ in range(3):
            relay.drop_reply_to(COMMIT)
            traffic.let_pass()
            redis.kill()
            redis.start()
            traffic.let_pass()


def test_a_commit_whose_reply_was_lost_counts_once_without_a_key(tmp_path):
    with (
        redis_server(tmp_path) as redis,
        Relay(redis.port) as relay,
        serving(tmp_path, "--redis-url", f"redis://127.0.0.1:{relay.port}") as server,
    ):
        for n in range(1, 5):
            assert server.http.post("/v1/streams/s/observations", json={"values": [n]}).is_success
            relay.marker = COMMIT
        assert (relay.drops, server.http.get("/v1/streams/s").json()["n"]) == (3, 4)


def home_of(cluster, name):
    """The stream's slot, and the master that has it."""
    shard = spread_shards(CLUSTER_SHARDS)[shard_of(id_of(name), CLUSTER_SHARDS)]
    slot = key_slot(shard.heads.encode())
    ranges = cluster.masters()[0].client.execute_command("CLUSTER", "SLOTS")
    port = next(master[1] for first, last, master, *_ in ranges if first <= slot <= last)
    return slot, next(node for node in cluster.nodes if node.port == port)


def migrate(cluster, name):
    """One key at a time, as `redis-cli --cluster reshard` does it."""
    slot, source = home_of(cluster, name)
    target = next(node for node in cluster.nodes if node is not source)

    def set_slot(node, state, owner):
        owner_id = owner.client.execute_command("CLUSTER", "MYID")
        node.client.execute_command("CLUSTER", "SETSLOT", slot, state, owner_id)

    set_slot(target, "IMPORTING", source)
    set_slot(source, "MIGRATING", target)
    while keys := source.client.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 1):
        source.client.migrate("127.0.0.1", target.port, keys, 0, 10_000)
    for node in (target, source):
        set_slot(node, "NODE", target)


def test_cluster_with_slots_migrating_and_a_master_restarting(tmp_path):
    with (
        redis_cluster(tmp_path) as cluster,
        two_workers(tmp_path, "--redis-url", cluster.url) as traffic,
    ):
        for name in (*STREAMS[:2], "s0_0"):
            migrate(cluster, name)
            traffic.let_pass()
        _, master = home_of(cluster, STREAMS[2])
        master.kill()
        master.start()
        traffic.let_pass()


def test_a_failover_loses_nothing_when_replies_wait_for_a_replica(tmp_path):
    with (
        redis_cluster(tmp_path, replicas=1) as cluster,
        serving(tmp_path, "--redis-url", cluster.url, "--redis-replicas", 1) as server,
    ):
        with writing([server.url]) as traffic:
            _, master = home_of(cluster, STREAMS[0])
            replica = cluster.replica_of(master)
            master.kill()
            wait_until(lambda: replica.client.role()[0] == "master", what="the failover")
            # It comes back as the replica, and gives up whatever only it had.
            master.start()
        traffic.check(server)


def test_workers_of_one_server_are_replaced_and_end_with_it(tmp_path):
    with serving(tmp_path, "--workers", 2) as server:
        with writing([server.url]) as traffic:
            children = psutil.Process(server.process.pid).children()
            next(child for child in children if "spawn_main" in "".join(child.cmdline())).kill()
        traffic.check(server)
        server.process.kill()
        wait_until(lambda: not is_listening(server.port), what="the workers to end")
