"""A hash of all that is compiled into a function, by which its cached machine code is known."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(function: Callable[..., Any], options: dict[str, Any] | None = None) -> str:
    """A hash of a function's code, and of the functions and constants that it reaches in its package."""
    package = function.__module__.partition(".")[0]
    parts = _describe((function, options), {package, "bayesbt"}, seen=set())
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _describe(value: Any, packages: set[str], seen: set[FunctionType]) -> Iterator[str]:
    """Text that changes whenever the value would compile differently, and is the same in every process."""
    if hasattr(value, "py_func"):
        yield from _describe((value.py_func, value.targetoptions), packages, seen)
    elif hasattr(value, "__wrapped__"):  # an intrinsic
        yield from _describe(value.__wrapped__, packages, seen)
    elif isinstance(value, FunctionType):
        yield value.__qualname__
        if value not in seen and value.__module__.partition(".")[0] in packages:
            seen.add(value)
            yield from _describe(_ingredients(value, packages), packages, seen)
    elif isinstance(value, dict):
        yield from _describe(sorted(value.items(), key=lambda item: str(item[0])), packages, seen)
    elif isinstance(value, set | frozenset):
        yield str(sorted(map(repr, value)))
    elif isinstance(value, tuple | list):
        yield f"{len(value)} items {getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item, packages, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, type | ModuleType):
        yield f"{value.__name__} {getattr(value, '_fields', '')}"
    else:
        yield repr(value).partition(" at 0x")[0]


def _ingredients(function: FunctionType, packages: set[str]) -> list[Any]:
    """A function's bytecode and literals, and the values that it takes from outside."""
    ingredients: list[Any] = [function.__defaults__, inspect.getclosurevars(function).nonlocals]
    names: set[str] = set()
    blocks = [function.__code__]
    for code in blocks:
        blocks += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        literals = [
            constant
            for constant in code.co_consts
            if not isinstance(constant, CodeType) and not (constant and constant == function.__doc__)
        ]
        ingredients += [code.co_code, code.co_names, literals]
        names.update(code.co_names)
    namespaces = [function.__globals__]
    for namespace in namespaces:
        used = {name: namespace[name] for name in sorted(names) if name in namespace}
        ingredients.append(used)
        for value in used.values():  # `limits.GOALS` is found in the namespace of `limits`
            is_own_module = isinstance(value, ModuleType) and value.__name__.partition(".")[0] in packages
            if is_own_module and not any(vars(value) is known for known in namespaces):
                namespaces.append(vars(value))
    return ingredients
