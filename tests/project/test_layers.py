"""Imports run one way."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]
APP = ROOT / "app" / "bitspike"
LAYERS = [
    {"core"},
    {"errors", "packing", "display"},
    {"model"},
    {"analysis", "files", "client", "store"},
    {"shards"},
    {"library", "service"},
    {"protocols", "situations"},
    {"archive", "notify", "dashboard"},
    {"http"},
    {"replay"},
    {"cli"},
]
OUTSIDE_WORLD = {"asyncio", "datetime", "fastapi", "httpx", "redis", "socket", "sqlite3", "time"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def layer(part):
    return next(number for number, parts in enumerate(LAYERS) if part in parts)


def test_no_part_imports_one_beside_or_above_it():
    sources = [("core", path) for path in (ROOT / "core").rglob("*.py")]
    for path in APP.rglob("*.py"):
        sources.append((path.relative_to(APP).parts[0].removesuffix(".py"), path))
    upward = [
        (str(path.relative_to(ROOT)), module)
        for part, path in sources
        for module in imports(path)
        if part != "__init__" and module.startswith("bitspike.")
        if (target := module.split(".")[1]) != part and layer(target) >= layer(part)
    ]
    assert upward == []


def test_the_core_knows_nothing_of_servers_stores_or_clocks():
    used = {
        module.split(".")[0] for path in (ROOT / "core").rglob("*.py") for module in imports(path)
    }
    assert not used & OUTSIDE_WORLD
