from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from clustering_exact import partitions
from scipy.stats import entropy

from bayesbt import InputError, load_fit
from bayesbt.bayes.tiers import Clusters
from bayesbt.bayes.tiers.convergence import Convergence
from bayesbt.bayes.tiers.summaries import distances, least_vi
from bayesbt.results.ordering import Ordering


def variation(first, second):
    joint = np.unique(np.stack([first, second]), axis=1, return_counts=True)[1]
    return 2 * entropy(joint, base=2) - sum(
        entropy(np.bincount(labels), base=2) for labels in (first, second)
    )


def noisy_draws(seed, teams=6, draws=60):
    rng = np.random.default_rng(seed)
    labels = np.where(
        rng.random((draws, teams)) < 0.4, rng.integers(4, size=(draws, teams)), np.arange(teams) % 3
    )
    return np.array([np.unique(row, return_inverse=True)[1] for row in labels], np.uint16)


def test_distances_are_the_variation_of_information():
    labels = noisy_draws(0)
    expected = [variation(row, labels[0]) for row in labels]
    np.testing.assert_allclose(distances(labels, labels[0].astype(int)), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_the_search_finds_the_best_of_all_partitions(seed):
    labels = noisy_draws(seed)
    allowed = [np.array(each) for each in partitions(6) if max(each) <= labels.max()]
    best = min(distances(labels, each).mean() for each in allowed)
    assert distances(labels, least_vi(labels)).mean() == pytest.approx(best)


@pytest.fixture
def clusters():
    """Six draws of {a, b} above {c} at zero, three of one cluster, and one of a > b > c."""
    labels = np.repeat(np.array([[0, 0, 1], [0, 0, 0], [0, 1, 2]], np.uint16), [6, 3, 1], axis=0)
    values = np.repeat(np.array([[1, 1, 0], [0, 0, 0], [3, 2, 1]], np.float32), [6, 3, 1], axis=0)
    own_draws = np.repeat([[2.0, 1, 0], [1, 2, 0]], [7, 3], axis=0)
    ordering = Ordering(("NA", "Köln", "=1+1"), own_draws, np.zeros(3, int))
    return Clusters("x/y", ordering, labels, values, np.array([0, 0, 1]), Convergence(1.0, 0.0), 1.0, True)


def test_summaries_of_known_draws(clusters):
    assert clusters.partition == [["NA", "Köln"], ["=1+1"]]
    np.testing.assert_allclose(clusters.together, [[1, 0.9, 0.3], [0.9, 1, 0.3], [0.3, 0.3, 1]])
    assert clusters.count.to_dict() == pytest.approx({1: 0.3, 2: 0.6, 3: 0.1})
    np.testing.assert_allclose(clusters.ranks, [[0.7, 0.3, 0], [0.3, 0.7, 0], [0, 0, 1]])
    np.testing.assert_allclose(clusters.inclusion, [0.7, 0.7, 0.1])
    assert clusters.any_effect == 0.7
    first = clusters.summary().loc[0, ["size", "mean", "within", "outside", "all_tied", "exact"]]
    assert first.tolist() == pytest.approx([2, 0.85, 0.9, 0.3, 0.9, 0.6])


def test_probabilities_average_over_tiers_and_a_continuum(clusters):
    half = replace(clusters, weight=0.5)
    assert half.tiered == pytest.approx(0.45)
    np.testing.assert_allclose(half.together[0], [1, 0.45, 0.15])
    assert half.count.to_dict() == pytest.approx({1: 0.15, 2: 0.3, 3: 0.55})
    np.testing.assert_allclose(half.inclusion, [0.85, 0.85, 0.55])
    assert half.summary()["exact"].tolist() == pytest.approx([0.3, 0.85])
    assert half.partition == clusters.partition


def test_the_order_comes_from_the_posteriors_own_draws(clusters):
    assert clusters.gaps().to_dict("records") == [
        {"rank": 2, "above": "Köln", "below": "=1+1", "probability": 1}
    ]
    assert clusters.gaps(0.7)["rank"].tolist() == [1, 2]
    np.testing.assert_allclose(clusters.close(1.0).loc["NA"], [1, 1, 0.3])
    assert clusters.rank_intervals().to_numpy().tolist() == [[1, 2, 0.7], [1, 2, 0.3], [3, 3, 0]]
    assert clusters.rank_intervals(0.3).loc["NA", "rank_upper"] == 1


def test_the_ball_grows_with_its_level(clusters):
    assert clusters.ball(0.5).radius == 0
    assert clusters.ball(0.7).radius == pytest.approx(2 / 3)
    whole = clusters.ball()
    assert whole.coarsest == whole.farthest == [list(clusters.teams)]
    assert whole.finest == [[team] for team in clusters.teams]
    assert clusters.distance(whole.farthest) == whole.radius
    with pytest.raises(InputError, match="between 0 and 1"):
        clusters.ball(95)


def test_support_for_another_partition(clusters):
    table = clusters.support([["=1+1", "Köln"], ["NA"]])
    assert table["all_tied"].tolist() == [0.3, 1]
    assert table["exact"].tolist() == [0, 0.1]


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ([["NA", "Koln", "=1+1"]], "Did you mean 'Köln'"),
        ([["NA", "Köln"]], "each team once"),
        ([["NA", "Köln"], ["NA", "=1+1"]], "each team once"),
        (["NA", "Köln", "=1+1"], "list of clusters"),
        ([0, 0, 1], "list of clusters"),
    ],
)
def test_what_is_no_partition_is_refused(clusters, partition, message):
    with pytest.raises(InputError, match=message):
        clusters.support(partition)


def test_clusters_saved_in_format_1_take_tiers_for_granted():
    saved = (load_fit(path) for path in Path(__file__).parents[1].glob("saved/format_1/*.nc"))
    found = [each for fit in saved if fit.recipe.method == "bayes" for each in fit.all_clusters.values()]
    assert found
    for clusters in found:
        assert clusters.to_dict()["tiered"] is None
        assert clusters.together[0, 1] == (clusters.labels[:, 0] == clusters.labels[:, 1]).mean()
        assert "taken for granted" in str(clusters)


def test_the_note_names_the_prior_and_the_text_puts_a_failure_first(clusters):
    assert "prior over partitions" in clusters.to_dict()["note"]
    failed = replace(clusters, convergence=Convergence(1.3, 0.1))
    assert str(failed).startswith("NOT CONVERGED")
