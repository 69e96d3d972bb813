from bitspike.service.settings import Settings


def test_the_variable_that_kubernetes_sets_for_a_service_is_not_a_port(monkeypatch):
    monkeypatch.setenv("BITSPIKE_PORT", "tcp://10.0.0.5:9000")
    assert (Settings.read().port, Settings.read(port=81).port) == (8000, 81)


def test_workers_share_the_default_cache():
    assert Settings(workers=4).cache_bytes == Settings().cache_bytes // 4
    assert Settings(workers=4, cache_mb=3).cache_bytes == 3 << 20
