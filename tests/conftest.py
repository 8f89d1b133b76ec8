import logging
import os
from pathlib import Path

import pytest

# Each core has a worker, so threads of BLAS's own would only spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def r_package():
    """Requires an R package, whose results are an oracle. CI must have it; elsewhere the test skips."""
    import r_peers

    def require(name):
        if not r_peers.installed(name):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"R's {name} is not installed")

    return require


@pytest.fixture(scope="session")
def raw_dir():
    """The published files. CI must have them; elsewhere their tests skip."""
    folder = os.environ.get("BAYESBT_DATA")
    if folder and (Path(folder) / "sources.tsv").exists():
        return Path(folder).resolve()
    if os.environ.get("CI"):
        pytest.fail("BAYESBT_DATA must point at the real data in CI")
    pytest.skip("BAYESBT_DATA does not point at the real data")


@pytest.fixture(scope="session")
def tidy_dir(raw_dir):
    return raw_dir.parent / "tidy"


@pytest.fixture(scope="session")
def reference_dir(raw_dir):
    return raw_dir.parent.parent / "reference"


@pytest.fixture(autouse=True)
def own_log_level():
    """Commands and scripts set the package's log level, which must not reach the next test."""
    yield
    logging.getLogger("bayesbt").setLevel(logging.NOTSET)
