"""The contract that a mode and a posterior share: named coefficients with a draw axis."""
