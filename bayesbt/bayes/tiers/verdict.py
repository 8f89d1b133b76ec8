"""What may be said about tiers, decided once for text, plots and reports."""

from typing import Literal, NamedTuple

from bayesbt.display.wording import chance

# Tiers, or a smooth spread, are claimed from this probability on.
SURE = 0.9
# No data prove values exactly equal, so "no sign of a difference" needs only to be the likeliest case.
_LIKELY = 0.5

type Kind = Literal["tiers", "equal", "smooth", "undecided", "unweighed"]


class Verdict(NamedTuple):
    """The probability of tiers (None if it was never weighed), and the part of it that is a single tier."""

    tiered: float | None
    all_equal: float

    @property
    def kind(self) -> Kind:
        if self.tiered is None:
            return "unweighed"
        if self.all_equal >= _LIKELY:
            return "equal"
        if self.tiered - self.all_equal > SURE:
            return "tiers"
        return "smooth" if self.tiered < 1 - SURE else "undecided"

    def sentence(self, teams: str = "teams") -> str:
        """The verdict in words, about those who are called `teams`."""
        if self.tiered is None:
            return "This fit was saved with tiers taken for granted. Sample again to test them."
        odds = f"(chance of tiers: {chance(self.tiered - self.all_equal)}"
        odds += f"; that all are equal: {chance(self.all_equal)})" if self.all_equal >= 0.01 else ")"
        equal = f"(chance that all are equal: {chance(self.all_equal)})"
        return {
            "equal": f"There is no sign that the {teams} differ {equal}.",
            "tiers": f"The {teams} fall into tiers {odds}.",
            "smooth": f"The data favour a smooth spread over tiers {odds}.",
            "undecided": f"The data can't tell tiers from a smooth spread {odds}.",
        }[self.kind]
