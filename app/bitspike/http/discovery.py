"""The modules in `routes`.

Each has a `router`. It may also have `check_settings(settings)`, which is called before the server
starts.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from bitspike.http import routes
from bitspike.service.settings import Settings


def route_modules() -> list[ModuleType]:
    found = pkgutil.iter_modules(routes.__path__, f"{routes.__name__}.")
    return [import_module(module.name) for module in found]


def check_settings(settings: Settings) -> None:
    for module in route_modules():
        if hasattr(module, "check_settings"):
            module.check_settings(settings)
