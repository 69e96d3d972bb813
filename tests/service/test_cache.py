import random

from bitspike.service.cache import StreamCache
from bitspike.service.live_stream import LiveStream


def share_found(cache, names):
    found = 0
    for name in names:
        if (live := cache.take(name)) is None:
            live = LiveStream(name)
            live.nbytes = 1
        found += live.was_cached
        cache.put(live)
        assert cache.nbytes == len(cache) <= cache.budget
    return found / len(names)


def test_streams_that_come_round_in_turn_are_partly_kept_and_then_give_way():
    random.seed(0)
    cache = StreamCache(500)
    assert share_found(cache, list(range(1000)) * 30) > 0.4
    share_found(cache, list(range(1000, 1400)) * 50)
    assert share_found(cache, range(1000, 1400)) > 0.95
