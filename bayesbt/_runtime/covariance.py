"""The root of a singular covariance, which the solver and the migrations share."""

import numpy as np


def covariance_root(covariance: np.ndarray) -> np.ndarray:
    """A (coefficients, rank) matrix R with R Rᵀ = covariance, which ties and zero sums make singular."""
    sd = np.sqrt(covariance.diagonal().clip(0))
    scale = np.where(sd > 0, sd, 1)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    kept = eigenvalues > 1e-13 * len(covariance)
    return sd[:, None] * eigenvectors[:, kept] * np.sqrt(eigenvalues[kept])
