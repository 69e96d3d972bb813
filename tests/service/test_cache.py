from bitspike.service.cache import Cached

BUDGET = 500


def share_found(cache, streams):
    found = 0
    for stream in streams:
        cached = cache.take(stream) or Cached(None, 0, nbytes=1)
        found += cached.was_cached
        cache.put(stream, cached, BUDGET)
        assert cache.nbytes == len(cache) <= BUDGET
    return found / len(streams)
