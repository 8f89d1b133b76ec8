"""How the mode's λ are laid out and chosen."""

from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from bayesbt.errors import InputError

Select = Literal["cv", "loo", "aic", "bic"]
Score = Literal["rps", "deviance"]


class Options(Struct, frozen=True, kw_only=True):
    """The options that choose λ, as a mode keeps them. `fit` describes each, and has the defaults."""

    lam: tuple[float, ...]
    path_length: Annotated[int, Meta(ge=2, le=10_000)]
    select: Select
    folds: Annotated[int, Meta(ge=2)]
    score: Score
    one_se: bool
    seed: Annotated[int, Meta(ge=0)]

    def __post_init__(self) -> None:
        if self.one_se and self.select in ("aic", "bic"):
            raise InputError(f"The one-standard-error rule needs cross-validation, not {self.select}")

    def at(self, lam: float) -> Self:
        """The options that take this λ, and so need no criterion."""
        return replace(self, lam=(lam,), select="cv", one_se=False)
