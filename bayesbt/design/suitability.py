"""Whether a model fits what the reader found out about its table."""

from bayesbt.data import Meaning, header_key
from bayesbt.errors import InputError
from bayesbt.spec import ModelSpec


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
