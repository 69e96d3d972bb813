from tests.service.conftest import empty_store, new_worker, other, service  # noqa: F401
