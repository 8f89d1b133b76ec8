"""The mode: its exact path along λ, the choice of λ, and its uncertainty."""

from bayesbt.penalized.fitting import fit, forward, recipe

__all__ = ["fit", "forward", "recipe"]
