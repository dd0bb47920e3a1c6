"""Tell whether a coroutine function can run on any event loop, beside any other.

A client, a lock or a pool works only on its own loop, and code that shares a variable relies on running alone
between two awaits. So the answer is no unless everything that the function can reach is known to be harmless.
"""

import builtins
import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

# These packages keep nothing between calls that belongs to one loop or one thread.
STATELESS_PACKAGES = {*sys.stdlib_module_names, "ponderbot", "aiohttp", "httpx", "requests", "urllib3"}
# Any thread may use the objects of these packages.
THREAD_SAFE_PACKAGES = {"datetime", "decimal", "logging", "pathlib", "re", "requests", "threading", "urllib3"}
PLAIN_TYPES = (str, bytes, int, float, bool)
STORES = {"STORE_GLOBAL", "STORE_ATTR"}
ITEM_STORES = ("STORE_SUBSCR", "DELETE_SUBSCR")
CHANGING_METHODS = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
# These reach what the code does not name, or start work that may outlast the call.
UNSAFE_NAMES = {"eval", "exec", "globals", "setattr", "modules", "import_module", "__import__"}
UNSAFE_NAMES |= {"create_task", "ensure_future", "call_soon", "call_later", "call_at", "shield"}


def shares_nothing(function: object) -> bool:
    return isinstance(function, FunctionType) and _is_harmless("", function, set(), set())


def _is_harmless(name: str, value: Any, attributes: set[str], seen: set[object]) -> bool:
    """Judge a value that the code knows by this name. It may look up these attributes in a module."""
    if isinstance(value, ModuleType | FunctionType | BuiltinFunctionType | type):
        origin = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if isinstance(value, FunctionType):  # `functools.wraps` changes what `__module__` says.
            origin = value.__globals__.get("__name__", "")
        if _package(origin) in STATELESS_PACKAGES and not getattr(value, "__closure__", None):
            return True
    if isinstance(value, ModuleType):
        used = attributes & vars(value).keys()
        rest = attributes - used  # A module may lead back to itself.
        return bool(used) and all(_is_harmless(it, vars(value)[it], rest, seen) for it in used)
    if isinstance(value, FunctionType):
        return value in seen or _has_harmless_code(value, seen)
    if _package(type(value).__module__) in THREAD_SAFE_PACKAGES:
        return True
    return _is_constant(value) and (name.isupper() or isinstance(value, (*PLAIN_TYPES, tuple)))


def _has_harmless_code(function: FunctionType, seen: set[object]) -> bool:
    seen.add(function)
    steps = list(_instructions(function.__code__))
    names = {step.argval for step in steps if step.opcode in dis.hasname}
    imported = set(_imported_packages(steps))
    if names & UNSAFE_NAMES or imported - STATELESS_PACKAGES or any(step.opname in STORES for step in steps):
        return False
    scope = vars(builtins) | function.__globals__
    reached = [(it.argval, scope.get(it.argval)) for it in steps if it.opname == "LOAD_GLOBAL"]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value.
            reached.append((name, cell.cell_contents))
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    reached += [("", value) for value in (*defaults, *vars(function).values()) if value is not None]
    may_change = names & CHANGING_METHODS or any(step.opname in ITEM_STORES for step in steps)
    if may_change and any(isinstance(value, dict | list | set) for _, value in reached):
        return False
    return all(_is_harmless(name, value, names, seen) for name, value in reached)


def _imported_packages(steps: list[dis.Instruction]) -> Iterator[str]:
    """Yield each import's package, or "" for a relative one. Its level is loaded two steps before it."""
    for level, step in zip(steps, steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield "" if level.argval else _package(step.argval)


def _is_constant(value: object, depth: int = 10) -> bool:
    """Tell whether it is plain data. None or an empty collection may be the place for a later client."""
    if isinstance(value, dict | list | tuple | set | frozenset):
        items = value.values() if isinstance(value, dict) else value
        return bool(items and depth) and all(_is_constant(item, depth - 1) for item in items)
    return type(value) in PLAIN_TYPES


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]
