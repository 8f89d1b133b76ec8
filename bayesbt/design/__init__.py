"""A model and its matches become named, scaled, sparse blocks of coefficients."""

from bayesbt.design.blocks import Block
from bayesbt.design.layout import Layout
from bayesbt.design.matrix import Design
from bayesbt.design.prepare import prepare, read_contests, training_contests
from bayesbt.spec.contests import Contests

__all__ = ["Block", "Contests", "Design", "Layout", "prepare", "read_contests", "training_contests"]
