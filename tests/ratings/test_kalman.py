"""The filter against the textbook's equations on whole matrices, and against numerical integration."""

import numpy as np
import pytest
from scipy.stats import norm

from bayesbt.ratings.calendar import stable_order
from bayesbt.ratings.kalman import Blocks, Readings, Record, Steps, run_filter


def no_steps(days):
    nothing, no_states = np.zeros((0, 2)), np.zeros((0, 2), np.int64)
    return Steps(np.zeros(days + 1, np.int64), np.zeros(0, np.int64), nothing, nothing, no_states, nothing)


def filtered(sizes, mean, variances, steps, readings):
    blocks, mean = Blocks.of_sizes(np.array(sizes)), mean.copy()
    covariance, forecasts = blocks.diagonal(variances), np.empty((len(readings.noise), 2))
    both = no_steps(len(readings.day_start) - 1), steps
    records = tuple(map(Record.for_steps, both))
    run_filter(blocks, mean, covariance, both, readings, records, forecasts)
    recorded = np.column_stack([records[1].variance, records[1].covariance])
    states = np.arange(len(mean))
    return mean, blocks.between(covariance, states[:, None], states), forecasts, recorded


@pytest.mark.parametrize("size", [12, 140])
def test_one_block_is_the_exact_filter(size):
    rng, days, each_day = np.random.default_rng(size), 5, 37
    steps = Steps(
        day_start=3 * np.arange(days + 1),
        state=rng.integers(2, size - 1, 3 * days),
        kept=rng.uniform(0, 1, (3 * days, 2)),
        gained=rng.uniform(0, 1, (3 * days, 2)),
        sources=np.tile([0, 1], (3 * days, 1)),
        taken=rng.normal(size=(3 * days, 2)),
    )
    count = days * each_day
    values, (noise, weight) = rng.normal(size=count), rng.uniform(0.5, 2, (2, count))
    states, loadings = rng.integers(size, size=(count, 4)), rng.normal(size=(count, 4))
    readings = Readings(
        each_day * np.arange(days + 1), states, loadings, values, values, noise, weight, weight
    )
    mean, variances = rng.normal(size=size), rng.uniform(0.5, 2, size)
    found = filtered([size], mean, variances, steps, readings)

    covariance, forecasts, recorded, design = np.diag(variances), [], [], np.zeros((count, size))
    np.add.at(design, (np.arange(count)[:, None], states), loadings)
    for day in range(days):
        for step in range(3 * day, 3 * day + 3):
            run, move = steps.state[step] + np.arange(2), np.eye(size)
            move[run, run], move[run[0], :2] = steps.kept[step], steps.taken[step]
            mean, covariance = move @ mean, move @ covariance @ move.T
            covariance[run, run] += steps.gained[step]
        rows = slice(day * each_day, (day + 1) * each_day)
        read = design[rows]
        forecasts += zip(read @ mean, np.diag(read @ covariance @ read.T), strict=True)
        gain = (
            covariance @ read.T @ np.linalg.inv(read @ covariance @ read.T + np.diag((noise / weight)[rows]))
        )
        mean, covariance = mean + gain @ (values[rows] - read @ mean), covariance - gain @ read @ covariance
        recorded += [covariance[[s, s + 1, s], [s, s + 1, s + 1]] for s in steps.state[3 * day : 3 * day + 3]]
    for ours, textbook in zip(found, (mean, covariance, forecasts, recorded), strict=True):
        np.testing.assert_allclose(ours, textbook, atol=1e-9)


@pytest.mark.parametrize("sizes", [[4], [2, 2]])
@pytest.mark.parametrize(("lower", "upper"), [(0.3, np.inf), (-np.inf, -2.0), (-0.4, 0.4)])
def test_a_censored_reading_gives_the_true_mean_and_variance(sizes, lower, upper):
    one = np.ones(1)
    readings = Readings(
        np.array([0, 1]),
        np.array([[0, 2]]),
        np.array([[1.0, -1.0]]),
        lower * one,
        upper * one,
        0.8 * one,
        one,
        one,
    )
    start, variances = np.array([0.5, 0, -0.2, 0]), np.array([0.6, 1, 0.3, 1])
    mean, covariance, *_ = filtered(sizes, start, variances, no_steps(1), readings)
    grid = np.linspace(-8, 8, 4001)
    reading = norm(grid + 0.2, np.sqrt(0.3 + 0.8))
    density = norm.pdf(grid, 0.5, np.sqrt(0.6)) * (reading.cdf(upper) - reading.cdf(lower))
    assert mean[0] == pytest.approx(np.average(grid, weights=density), abs=1e-8)
    assert covariance[0, 0] == pytest.approx(np.cov(grid, aweights=density, ddof=0), abs=1e-8)


@pytest.mark.parametrize("reach", [3, 10**12])
def test_the_order_of_steps_is_that_of_a_stable_sort(reach):
    values = np.random.default_rng(0).integers(-reach, reach, 200)
    assert np.array_equal(stable_order(values), np.argsort(values, kind="stable"))
