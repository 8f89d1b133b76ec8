"""A family's compiled log-likelihood, cached on disk. It depends on no data."""

import ctypes
import hashlib
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from bayesbt._runtime.files import cache_directory, replacing
from bayesbt.errors import InputError

_POINTER = ctypes.POINTER(ctypes.c_double)
_loading = threading.Lock()


class Expression(Protocol):
    """What compiling needs of a family."""

    name: ClassVar[str]

    def log_likelihood(self, inputs: Sequence[Any], observed: Sequence[Any]) -> Any: ...


class VectorKernel(NamedTuple):
    """A family's log-likelihood and gradient over whole columns, in vector instructions.

    Attributes:
        function: The Numba cfunc `kernel(rows, inputs, data, out)`. Each array has a row for each quantity
            and a column for each match. `out` has the log-likelihood, then any gradient.
        data_columns: Makes the rows of `data` from the observed columns.
    """

    function: Any
    data_columns: Callable[..., list[np.ndarray]]

    def data(self, observed: np.ndarray) -> np.ndarray:
        """The kernel's (columns, ...) data, for observed columns along the last axis."""
        return np.array(self.data_columns(np.moveaxis(observed, -1, 0), _log_gamma), float)

    def values(self, inputs: np.ndarray, data: np.ndarray) -> np.ndarray:
        """The log-likelihoods, from a kernel without a gradient. The first axis of both holds the columns."""
        out = np.empty(inputs.shape[1:])
        data = np.broadcast_to(data, (len(data), *out.shape))
        arrays = np.ascontiguousarray(inputs, float), np.ascontiguousarray(data), out
        self.function.ctypes(out.size, *(array.ctypes.data_as(_POINTER) for array in arrays))
        return out


def compiled(family: Expression, inputs: int, observed: int) -> Any:
    """The Numba cfunc `kernel(rows, inputs, observed, out)`, over C-ordered arrays with a row for each match.

    A row of `out` has the log-likelihood, its gradient and its lower Hessian.
    """
    with _loading:
        return _load(type(family), "kernel_source", inputs, observed).kernel


def vectorised(
    family: Expression, inputs: int, observed: int, *, value: bool, gradient: bool
) -> VectorKernel:
    """The kernel that writes the log-likelihood's `value`, its `gradient`, or both."""
    with _loading:
        module = _load(type(family), "vector_kernel_source", inputs, observed, value, gradient)
    return VectorKernel(module.kernel, module.data_columns)


def evaluate(family: Expression, inputs: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The log-likelihood, for inputs and observed columns along the last axis."""
    kernel = vectorised(family, inputs.shape[-1], observed.shape[-1], value=True, gradient=False)
    observed = observed.reshape((1,) * (inputs.ndim - observed.ndim) + observed.shape)
    return kernel.values(np.moveaxis(inputs, -1, 0), kernel.data(observed))


def _log_gamma(values: np.ndarray) -> np.ndarray:
    from scipy.special import gammaln

    return gammaln(values)


@cache
def _load(family: type[Expression], generator: str, *settings: int) -> Any:
    """The module that a function of `derivatives` prints. A later run reads it without importing PyTensor."""

    def source() -> str:
        from bayesbt.families import derivatives

        return getattr(derivatives, generator)(family().log_likelihood, *settings)

    # A user's own family may change unseen, so it is differentiated again and known by the result.
    shipped = family.__module__.startswith("bayesbt.")
    origin = _shipped_source() if shipped else source()
    key = hashlib.sha256(f"{family.name} {generator} {settings} {origin}".encode()).hexdigest()
    path = cache_directory() / "kernels" / f"bayesbt_kernel_{key[:20]}.py"
    text = _read_whole(path)
    if text is None:
        text = source()
        with suppress(OSError, InputError):  # `compiling` says so if nothing can be kept
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as scratch:
                scratch.write_text(_checksum_line(text) + text, encoding="utf-8")
    module = sys.modules[path.stem] = ModuleType(path.stem)
    exec(compile(_checksum_line(text) + text, path, "exec"), vars(module))
    return module


def _checksum_line(text: str) -> str:
    return f"# {hashlib.sha256(text.encode()).hexdigest()}\n"


def _read_whole(path: Path) -> str | None:
    """A cached module's source, or None if it is absent or damaged. A cut one may still be valid Python."""
    try:
        first_line, _, text = path.read_text(encoding="utf-8").partition("\n")
    except (OSError, UnicodeDecodeError):
        return None
    return text if f"{first_line}\n" == _checksum_line(text) else None


@cache
def _shipped_source() -> str:
    return "".join(file.read_text(encoding="utf-8") for file in sorted(Path(__file__).parent.glob("*.py")))
