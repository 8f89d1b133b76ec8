"""Whether a model fits what the reader found out about its table."""

import numpy as np

from bayesbt.data import Meaning, header_key
from bayesbt.data.covariates import Column
from bayesbt.design.builder import varies_by_side
from bayesbt.errors import InputError
from bayesbt.spec import ModelSpec
from bayesbt.spec.contests import Contests

_WINS_BEYOND_CHANCE = 50  # for the first side, with none for the second


def check_meaning(spec: ModelSpec, meaning: Meaning) -> None:
    """Refuse hindsight in a pre-match model, and a mistyped year in a model that follows time."""
    after_the_match = {
        header_key(f"{side}{name}") for name in meaning.post_match for side in ("", "home", "away")
    }
    for group, name in spec.covariate_terms():
        if group.timing == "pre-match" and header_key(name) in after_the_match:
            raise InputError(
                f'{name} is known only after its match, so it can\'t have timing = "pre-match". Use '
                '"post-match" to describe results, or [[ratings]] to forecast from earlier matches. '
                "If your column was known beforehand, give it another name."
            )
    for name in spec.groupings:
        if spec.timing == "pre-match" and header_key(name) in after_the_match:
            raise InputError(f"{name} is known only after its match, so a pre-match model can't group by it.")
    if spec.needs_dates and meaning.stray_date:
        raise InputError(f"{meaning.stray_date} Correct the row, or leave it out with --before.")


def check_order(spec: ModelSpec, contests: Contests) -> None:
    """Refuse every term that would learn the order of the sides, if that order gives the winner away."""
    family = contests.family
    terms = ["[home]"] * (spec.home is not None) + [
        f"the effect by {effect.name}"
        for effect in spec.effects
        if family.sees_only_differences and not varies_by_side(effect.groupings, contests)
    ]
    terms += [
        f"the covariate {name}"
        for group, name in spec.covariate_terms()
        if group.side == "difference" and _has_one_sign(contests.columns.get(name))
    ]
    if not (terms and contests.at_home.any()):
        return
    by_category = np.bincount(contests.outcome, contests.at_home, family.categories)
    wins, draws, losses = by_category @ family.to_three_way
    # Draws say nothing of the order in a table that puts the winner first, whatever its headers are now.
    is_sorted = contests.meaning.winner_first or wins >= _WINS_BEYOND_CHANCE
    always_first = not losses and (is_sorted or not draws)
    always_second = not wins and (losses >= _WINS_BEYOND_CHANCE or not draws)
    for listed, always in (("first", always_first), ("second", always_second)):
        if always:
            raise InputError(
                f"The winner is always listed {listed}, so the advantage of coming first can't be estimated. "
                f"Use a model without {' or '.join(terms)}, such as ranking or ranking-tiers."
            )


def _has_one_sign(column: Column | None) -> bool:
    """Whether a difference that the table gives in one column always favours the same side."""
    if column is None or column.levels or column.values.shape[1] > 1:
        return False
    return bool((column.values > 0).any() != (column.values < 0).any())
