"""The prior as PyMC's random variables.

A term with a learnt scale, a level or a walk is non-centred: it is a deterministic function of scales and
standard values named `X_raw`. Any other term is a random variable itself.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import ZeroSumTransform

from bayesbt.bayes.priors import Absolute, Prior, PriorPart
from bayesbt.design import Block, Layout
from bayesbt.families.base import Tensor
from bayesbt.spec.terms import TAIL_DEGREES


def add_coefficients(layout: Layout, prior: Prior) -> Tensor:
    """Add every variable to the PyMC model in hand, and return the layout's vector of coefficients."""
    scales = {name: pm.HalfNormal(name, sd) for name, sd in prior.scales.items()}
    values = []
    if prior.gaps:
        gaps = pm.HalfNormal("gaps", prior.weak_sd, dims="threshold")
        values.append(pm.Deterministic("thresholds", -pt.cumsum(gaps[::-1])[::-1], dims="threshold"))
    values += [pm.Normal(name, mean, sd) for name, mean, sd in prior.parameters]
    values += [_term(block, prior, scales) for block in layout.blocks]
    return pt.concatenate([value.ravel() for value in values])


def chosen_priors(prior: Prior) -> dict[str, str]:
    """The variables whose priors were chosen and not learnt, each with its name in the group `log_prior`."""
    chosen = {name: name for name in (*prior.scales, *(name for name, _, _ in prior.parameters))}
    if prior.gaps:
        chosen["gaps"] = "thresholds"
    for part in prior.parts:
        if not isinstance(part.scale, str):
            term = prior.names.of(part.block, "" if part.role == "values" else part.role)
            chosen[term if _is_centred(part.block, prior) else part.local or part.name] = term
    return chosen


def _is_centred(block: Block, prior: Prior) -> bool:
    part, *others = prior.parts_of(block)
    return not (
        others or part.local or part.is_heavy_tailed or block.index.periods > 1 or isinstance(part.scale, str)
    )


def _term(block: Block, prior: Prior, scales: dict[str, Tensor]) -> Tensor:
    name, dims, parts = prior.names.of(block), tuple(prior.names.coords(block)), prior.parts_of(block)
    if _is_centred(block, prior):
        return _variable(name, parts[0], float(parts[0].scale), dims)
    if parts[-1].is_heavy_tailed:
        values = _scaled(parts[-1], prior, scales, dims)
        for origins in parts[:-1]:
            values += pm.Normal(origins.name, 0, origins.scale, shape=origins.size)[origins.groups]
        return pm.Deterministic(name, values - values.mean() if block.sums_to_zero else values, dims=dims)
    scaled = [_scaled(part, prior, scales, () if part.role == "level" else dims) for part in parts]
    return pm.Deterministic(name, sum(scaled[1:], scaled[0]), dims=dims)


def _scaled(part: PriorPart, prior: Prior, scales: dict[str, Tensor], dims: tuple[str, ...]) -> Tensor:
    scale = scales[part.scale] if isinstance(part.scale, str) else part.scale
    if part.local:
        local_scale = scale * pm.HalfCauchy(part.local, 1, dims=dims if part.local_size > 1 else ())
        bounded_by_slab = local_scale / pt.sqrt(1 + (local_scale / prior.weak_sd) ** 2)
        values = pm.Normal(part.name, dims=dims) * bounded_by_slab
        return values - values.mean() if part.sums_to_zero else values
    if part.is_heavy_tailed:
        unit_scale = (1 - 2 / TAIL_DEGREES) ** 0.5
        return scale * pm.StudentT(part.name, nu=TAIL_DEGREES, sigma=unit_scale, dims=dims)
    values = scale * _variable(part.name, part, 1.0, dims)
    if (periods := part.block.index.periods) == 1:
        return values
    # These values are D·x. D repeats one square for each team, so only that is inverted.
    return values @ np.linalg.inv(part.block.differences[:periods, :periods].toarray()).T


def _variable(name: str, part: PriorPart, scale: float, dims: tuple[str, ...]) -> Tensor:
    absolute = part.penalty
    if absolute is None and part.sums_to_zero:
        return pm.ZeroSumNormal(name, scale, dims=dims)
    if absolute is None:
        return pm.Normal(name, part.block.mean, scale, dims=dims)
    if not (absolute.pairs or absolute.norm or part.sums_to_zero):
        return pm.Laplace(name, 0, scale / (absolute.zero if dims else absolute.zero[0]), dims=dims)
    # The one parameter is a starting point with no ties, at which the density has a gradient.
    return pm.CustomDist(
        name,
        np.linspace(-0.1, 0.1, part.size) * scale,
        logp=lambda value, _: -_penalty(absolute, value) / scale,
        support_point=lambda variable, size, start: start,
        random=lambda _, rng, size: scale * _draw(part, absolute, rng, (*(size or ()), part.size)),
        signature="(n)->(n)",
        dims=dims,
        default_transform=ZeroSumTransform([-1]) if part.sums_to_zero else None,
    )


def _penalty(absolute: Absolute, z: Tensor) -> Tensor:
    total = pt.sum(absolute.zero * abs(z))
    if absolute.pairs:
        weights = 1.0 if absolute.pair_weights is None else absolute.pair_weights
        total += absolute.pairs * pt.sum(weights * abs(z[:, None] - z[None, :])) / 2
    return total + absolute.norm * pt.sqrt(pt.sum(z**2)) if absolute.norm else total


def _draw(
    part: PriorPart, absolute: Absolute, rng: np.random.Generator, shape: tuple[int, ...]
) -> np.ndarray:
    """Exact draws from the density proportional to exp(−J), for PyMC's prior predictive."""
    *batch, size = shape
    if absolute.norm:
        direction = rng.normal(size=shape)
        if part.sums_to_zero:
            direction -= direction.mean(axis=-1, keepdims=True)
        radius = rng.gamma(size - part.sums_to_zero, 1 / absolute.norm, (*batch, 1))
        return radius * direction / np.linalg.norm(direction, axis=-1, keepdims=True)
    if absolute.pair_weights is not None or (part.sums_to_zero and absolute.zero.any()):
        raise NotImplementedError(
            f"The prior of {part.block.name} has no closed form. Use bayes.sample_prior."
        )
    # Sorted, the k-th gap lies between k·(count − k) pairs. Under the lasso, zero is one more value.
    count = size + (not part.sums_to_zero)
    below = np.arange(count)
    gaps = rng.exponential(size=(*batch, count)) / (absolute.pairs * np.maximum(below * (count - below), 1))
    z = rng.permuted(gaps.cumsum(axis=-1), axis=-1)
    return z - z.mean(axis=-1, keepdims=True) if part.sums_to_zero else z[..., 1:] - z[..., :1]
