"""The cache of compiled code: what invalidates it, and what happens when it is damaged or unwritable."""

import importlib
import sys

import pytest

LOOPS = '''
from toy import constants
from toy.constants import Pair, helper
from bayesbt._runtime.compiling import entry

@entry
def total(pair):
    """Words."""
    return helper(pair.first) + constants.OFFSET
'''
CONSTANTS = """
from typing import NamedTuple
from bayesbt._runtime.compiling import inner

OFFSET, FACTOR, UNUSED = 1, 10, 7

class Pair(NamedTuple):
    first: int
    second: int

@inner
def helper(x):
    return FACTOR * x
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import a small package anew and call it. Gives the result, and whether it came from the cache."""
    (tmp_path / "toy").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setenv("BAYESBT_CACHE", str(tmp_path / "cache"))

    def run(old="", new=""):
        for name, text in {"__init__": "", "loops": LOOPS, "constants": CONSTANTS}.items():
            (tmp_path / "toy" / f"{name}.py").write_text(text.replace(old, new))
        for name in ("toy", "toy.loops", "toy.constants"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        loops = importlib.import_module("toy.loops")
        return loops.total(loops.Pair(2, 3)), bool(loops.total.stats.cache_hits)

    return run


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1, 10, 7", "2, 10, 7", (22, False)),
        ("1, 10, 7", "1, 20, 7", (41, False)),
        ("FACTOR * x", "FACTOR + x", (13, False)),
        ("first: int\n    second", "second: int\n    first", (31, False)),
        ("1, 10, 7", "1, 10, 8", (21, True)),
        (
            '@entry\ndef total(pair):\n    """Words',
            '# More\n@entry\ndef total(pair):\n    """Text',
            (21, True),
        ),
    ],
)
def test_the_key_covers_what_is_compiled_in_and_no_more(run, old, new, expected):
    assert run() == (21, False)
    assert run(old, new) == expected


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_cache_is_rebuilt(run, tmp_path, suffix, kept):
    run()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert [run(), run()] == [(21, False), (21, True)]


def test_an_unwritable_package_uses_the_cache_folder(run, tmp_path):
    (tmp_path / "toy" / "__pycache__").touch()
    assert [run(), run()] == [(21, False), (21, True)]
    assert list((tmp_path / "cache").rglob("*.nbc"))


def test_without_any_writable_folder_the_run_goes_on_and_says_so(run, tmp_path, caplog):
    (tmp_path / "toy" / "__pycache__").touch()
    (tmp_path / "cache").touch()
    assert run() == (21, False)
    assert f"Can't keep compiled code in {tmp_path / 'cache'}" in caplog.text
