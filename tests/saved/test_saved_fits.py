import json
import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from leagues import random_league, random_model

import bayesbt as bt

COMMAND = [sys.executable, "-c", "from bayesbt.cli import main; main()"]
NAMES = {"T0": "NA", "T1": "1860", "T2": "Köln", "T3": "=1+1", "T4": "<b>x</b>", "T5": "a/b $c$"}


@pytest.fixture(scope="module")
def table():
    return random_league(0).replace(NAMES)


@pytest.fixture
def saved(table, tmp_path):
    bt.load_model("tiers").fit(table).save(path := tmp_path / "fit.nc")
    return path


KINDS = {
    "path": lambda table: random_model(0).fit(table),
    "mixed": lambda table: random_model(1, "dixon-coles", sd=None).fit(table, select="bic"),
    "refit": lambda table: random_model(2, "poisson").fit(table, lam=4).unpenalized(),
    "forward": lambda table: random_model(3).forward(table, 0.2),
    "plain": lambda table: bt.load_model("bundesliga-1").fit(table),
    "posterior": lambda table: random_model(4, "poisson", sd=None).sample(table, draws=50, chains=2),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_fit_is_whole_and_saves_again(kind, table, tmp_path):
    fit = KINDS[kind](table)
    fit.save(tmp_path / "first.nc")
    bt.load_fit(tmp_path / "first.nc").save(tmp_path / "second.nc")
    loaded = bt.load_fit(tmp_path / "second.nc")
    np.testing.assert_equal(loaded.to_dict(), fit.to_dict())
    assert (loaded.layout.spec, loaded.recipe, loaded.teams) == (
        fit.layout.spec,
        fit.recipe,
        tuple(sorted(NAMES.values())),
    )
    pd.testing.assert_frame_equal(loaded.summary(data_units=True), fit.summary(data_units=True))
    pd.testing.assert_frame_equal(loaded.predict(table), fit.predict(table), check_exact=True)


def test_a_new_process_forecasts_identically(saved, table, tmp_path):
    table.to_csv(fixtures := tmp_path / "fixtures.csv", index=False)
    printed = subprocess.check_output([*COMMAND, "predict", saved, fixtures, "--json"])
    assert json.loads(printed)["forecasts"] == bt.load_fit(saved).predict(table).to_dict("records")


def test_damage_is_never_read_as_other_numbers(saved, table):
    whole, expected, refused = saved.read_bytes(), bt.load_fit(saved).to_dict(), 0
    rng = np.random.default_rng(0)
    in_use = np.flatnonzero(np.frombuffer(whole, np.uint8))  # most of the file is zero padding
    damaged = [b"", b"home,away\n", whole[: len(whole) // 2]]
    damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in rng.choice(in_use, size=80)]
    damaged.append(whole.replace("Köln".encode(), "Kölm".encode()))
    for content in damaged:
        saved.write_bytes(content)
        try:
            np.testing.assert_equal(bt.load_fit(saved).to_dict(), expected)
        except bt.InputError as error:
            refused += "damaged" in str(error)
    assert refused > 10


def test_a_newer_or_foreign_file_is_refused(saved):
    tree = xr.load_datatree(saved)
    tree.attrs |= {"bayesbt_format": 99, "bayesbt_version": "9.0"}
    tree.to_netcdf(saved)
    with pytest.raises(bt.InputError, match=r"newer bayesbt 9\.0"):
        bt.load_fit(saved)
    xr.Dataset({"x": 1}).to_netcdf(saved)
    with pytest.raises(bt.InputError, match="not a fit saved by bayesbt"):
        bt.load_fit(saved)


def test_a_full_disk_leaves_the_earlier_file_whole(saved, table):
    before, fit = saved.read_bytes(), bt.load_model("goals").fit(table)
    limit, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limit[1]))
    try:
        with pytest.raises(bt.InputError, match=r"Can't write .*fit\.nc"):
            fit.save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
        signal.signal(signal.SIGXFSZ, handler)
    assert saved.read_bytes() == before
    assert os.listdir(saved.parent) == ["fit.nc"]


def test_a_kill_while_writing_leaves_the_earlier_file_whole(saved):
    script = (
        "import os, sys, bayesbt; fit = bayesbt.load_fit(sys.argv[1]).at(0)\n"
        "os.fsync = lambda _: os.kill(os.getpid(), 9); fit.save(sys.argv[1])"
    )
    before = saved.read_bytes()
    assert subprocess.run([sys.executable, "-c", script, saved]).returncode == -9
    assert saved.read_bytes() == before
