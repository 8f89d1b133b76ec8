"""The weighted log-likelihood and its derivatives in the coefficients.

The family's kernel gives each match's derivatives in its few inputs. These loops sum them over the design.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bayesbt._runtime.compiling import entry, inner
from bayesbt.design.layout import Layout
from bayesbt.families.kernel import compiled
from bayesbt.spec.contests import Contests


class Likelihood(NamedTuple):
    """A design over all of a family's inputs, with the data and scratch space that its kernel needs.

    Attributes:
        bounds: Input k sums the design's columns from `bounds[k]` to `bounds[k + 1]`.
        local: For each match, the log-likelihood, gradient and lower Hessian at the latest `evaluate`.
    """

    where: np.ndarray
    value: np.ndarray
    bounds: np.ndarray
    observed: np.ndarray
    weight: np.ndarray
    kernel: int
    inputs: np.ndarray
    local: np.ndarray


def likelihood_of(layout: Layout, contests: Contests, padding: np.ndarray | None = None) -> Likelihood:
    """The likelihood of these matches. `padding` adds results with half a match's weight and no terms."""
    family, design = layout.family, layout.design(contests)
    where, value, response = design.where, design.value, contests.response
    weight = layout.weight(contests).copy()
    if padding is not None and len(padding):
        where, value = (np.pad(array, ((0, len(padding)), (0, 0))) for array in (where, value))
        response = np.vstack([response, padding])
        weight = np.append(weight, np.full(len(padding), min(1.0, weight.mean()) / 2))
    extra_where, extra_value = family.extra_inputs(response)
    count = family.predictors + extra_where.shape[1]
    if extra_where.shape[1]:
        where, value = np.hstack([where, extra_where], dtype=np.int32), np.hstack([value, extra_value])
    slots = np.append(design.slot, np.arange(family.predictors, count))
    observed = np.ascontiguousarray(family.observed(response))
    return Likelihood(
        where=np.ascontiguousarray(where).view(np.uint32),
        value=np.ascontiguousarray(value),
        bounds=np.searchsorted(slots, np.arange(count + 1)),
        observed=observed,
        weight=weight,
        kernel=compiled(family, count, observed.shape[1]).address,
        inputs=np.empty((len(weight), count)),
        local=np.empty((len(weight), 1 + count + count * (count + 1) // 2)),
    )


def curvature(likelihood: Likelihood, x: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Minus the log-likelihood at x, with its gradient and dense Hessian."""
    loss = evaluate(likelihood, x)
    return loss, gradient(likelihood, len(x)), hessian(likelihood, len(x))


@intrinsic
def call_kernel(_: Any, address: Any, rows: Any, inputs: Any, observed: Any, out: Any) -> Any:
    """Call a kernel by its address, so that one cached solver serves every family."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = zip(signature.args[2:], arguments[2:], strict=True)
        values = [
            arguments[1],
            *(context.make_array(kind)(context, builder, array).data for kind, array in arrays),
        ]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), values)

    return types.void(address, rows, inputs, observed, out), generate


@entry
def evaluate(likelihood: Likelihood, x: np.ndarray) -> float:
    """Minus the log-likelihood at x. The derivatives below are at the x of the latest call."""
    where, value, bounds, observed, weight, kernel, inputs, local = likelihood
    for match in range(len(weight)):
        for k in range(inputs.shape[1]):
            total = 0.0
            for column in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
                total += value[match, column] * x[where[match, column]]
            inputs[match, k] = total
    call_kernel(kernel, len(weight), inputs, observed, local)  # type: ignore[call-arg]
    loss = 0.0
    for match in range(len(weight)):
        loss -= weight[match] * local[match, 0]
    return loss


@entry
def gradient(likelihood: Likelihood, size: int) -> np.ndarray:
    """The gradient of minus the log-likelihood."""
    where, value, bounds, _, weight, _, inputs, local = likelihood
    result = np.zeros(size)
    for match in range(len(weight)):
        for k in range(inputs.shape[1]):
            slope = weight[match] * local[match, 1 + k]
            for column in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
                result[where[match, column]] -= slope * value[match, column]
    return result


@inner
def second_derivative_at(count: int, first: int, second: int) -> int:
    """Where `local` holds the second derivative in two of `count` inputs."""
    return 1 + count + max(first, second) * (max(first, second) + 1) // 2 + min(first, second)


@entry
def hessian(likelihood: Likelihood, size: int) -> np.ndarray:
    """The dense Hessian of minus the log-likelihood."""
    where, value, bounds, _, weight, _, inputs, local = likelihood
    count = inputs.shape[1]
    # Each pair of columns is visited once, and the mirror image added afterwards.
    half = np.zeros((size, size))
    for match in range(len(weight)):
        for k in range(count):
            for j in range(k + 1):
                second_derivative = -weight[match] * local[match, second_derivative_at(count, k, j)]
                if second_derivative == 0:
                    continue
                for a in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
                    row, factor = where[match, a], second_derivative * value[match, a]
                    for b in range(np.uint64(bounds[j]), a if j == k else np.uint64(bounds[j + 1])):
                        half[row, where[match, b]] += factor * value[match, b]
                    if j == k:
                        half[row, row] += 0.5 * factor * value[match, a]
    for row in range(size):
        for column in range(row + 1):
            half[row, column] = half[column, row] = half[row, column] + half[column, row]
    return half


@entry
def hessian_times(likelihood: Likelihood, direction: np.ndarray) -> np.ndarray:
    """The Hessian times a vector, for problems too large to form it."""
    where, value, bounds, _, weight, _, inputs, local = likelihood
    count = inputs.shape[1]
    result, moved = np.zeros(len(direction)), np.empty(count)
    for match in range(len(weight)):
        for k in range(count):
            total = 0.0
            for column in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
                total += value[match, column] * direction[where[match, column]]
            moved[k] = weight[match] * total
        for k in range(count):
            slope = 0.0
            for j in range(count):
                slope -= local[match, second_derivative_at(count, k, j)] * moved[j]
            for column in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
                result[where[match, column]] += slope * value[match, column]
    return result


@entry
def own_curvature(likelihood: Likelihood, size: int) -> np.ndarray:
    """The Hessian's diagonal, without the cross terms of a coefficient that enters a match twice."""
    where, value, bounds, _, weight, _, inputs, local = likelihood
    count = inputs.shape[1]
    result = np.zeros(size)
    for match in range(len(weight)):
        for k in range(count):
            second_derivative = weight[match] * abs(local[match, second_derivative_at(count, k, k)])
            for column in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
                result[where[match, column]] += second_derivative * value[match, column] ** 2
    return result
