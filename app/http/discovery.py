"""The modules in `routes`.

Each has a `router`. It may also have `check_settings(settings)`, which is called before the server
starts, and `warm_up()`, which compiles its kernels.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from bitspike.http import routes


def route_modules() -> list[ModuleType]:
    found = pkgutil.iter_modules(routes.__path__, f"{routes.__name__}.")
    return [import_module(module.name) for module in found]


def call_hooks(name: str, *arguments: object) -> None:
    for module in route_modules():
        if hasattr(module, name):
            getattr(module, name)(*arguments)
