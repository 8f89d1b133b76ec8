"""Output that can't be written, signals, damaged kernels and `~`."""

import os
import signal
import subprocess
import sys

import pytest

import bayesbt as bt
from bayesbt._runtime.files import cache_directory
from bayesbt.families import kernel
from bayesbt.families.poisson import Poisson

COMMAND = [sys.executable, "-c", "from bayesbt.cli import main; main()"]
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and POSIX signals")


@posix
@pytest.mark.parametrize("arguments", [["--help"], ["datasets"]])
def test_output_that_goes_nowhere_leaves_no_traceback(arguments):
    def run(**options):
        done = subprocess.run([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True, **options)
        return done.returncode, done.stderr

    with open("/dev/full", "w") as full:
        assert run(stdout=full) == (2, "Error: Can't write the output: No space left on device.\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert run(stdout=writer) == (1, "")
    os.close(writer)
    assert run(preexec_fn=lambda: os.close(1)) == (0, "")


@posix
def test_sigterm_during_a_save_keeps_the_old_file_and_no_other(tmp_path):
    program = """
import signal
from bayesbt._runtime.files import replacing
with replacing("fit.nc") as scratch:
    scratch.write_text("half")
    signal.raise_signal(signal.SIGTERM)
"""
    (tmp_path / "fit.nc").write_text("old")
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (-signal.SIGTERM, b"")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"fit.nc": "old"}


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    fit = bt.load_model("ranking").fit(bt.simulated_league(teams=4))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    fit.save("~/fit.nc")
    assert (tmp_path / "fit.nc").exists() and bt.load_fit("~/fit.nc").teams == fit.teams
    monkeypatch.setenv("BAYESBT_CACHE", "~/cache")
    assert cache_directory() == tmp_path / "cache"


def test_a_cut_kernel_is_written_again_and_an_unwritable_one_still_runs(tmp_path, monkeypatch, caplog):
    def load():
        return kernel._load.__wrapped__(Poisson, "kernel_source", 2, 2).kernel.address

    monkeypatch.setenv("BAYESBT_CACHE", str(tmp_path))
    load()
    (path,) = tmp_path.glob("kernels/*.py")
    whole = path.read_text()
    path.write_text(whole[: whole.rindex("\n", 0, -1)])
    assert load() and path.read_text() == whole
    monkeypatch.setenv("BAYESBT_CACHE", str(path / "no folder"))
    assert load() and "Can't keep compiled code" in caplog.text
