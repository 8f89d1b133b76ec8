import itertools
import logging

import pytest

from bayesbt._runtime import progress
from bayesbt._runtime.progress import Progress, log, track


@pytest.fixture
def seconds_per_step(monkeypatch):
    """Sets a clock that moves on by this much whenever it is read."""
    monkeypatch.setattr(log, "level", logging.NOTSET)
    monkeypatch.setattr(progress, "_write_line", print)
    return lambda seconds: monkeypatch.setattr(progress, "monotonic", itertools.count(0, seconds).__next__)


def test_a_pipe_gets_a_line_now_and_then_with_the_time_left(seconds_per_step, capsys):
    seconds_per_step(1)
    assert list(track(range(20), "Refitting", 20)) == list(range(20))
    assert capsys.readouterr().out.splitlines() == [
        "Refitting: 20% done, about 16 s left.",
        "Refitting: 70% done, about 6 s left.",
    ]


def test_a_short_job_shows_nothing(seconds_per_step, capsys):
    seconds_per_step(0.1)
    list(track(range(20), "Refitting", 20))
    assert capsys.readouterr() == ("", "")


def test_only_the_outermost_job_of_several_steps_shows(seconds_per_step, capsys):
    seconds_per_step(60)
    for _ in track(range(1), "Whole", 1):
        for _ in track(range(2), "Outer", 2):
            list(track(range(3), "Inner", 3))
    assert capsys.readouterr().out == "Outer: 50% done, about 2 min left.\n"


def test_a_job_that_fails_gives_the_display_back(seconds_per_step, capsys):
    seconds_per_step(60)
    with pytest.raises(ZeroDivisionError), Progress("Failing", 2):
        raise ZeroDivisionError
    list(track(range(2), "Next", 2))
    assert capsys.readouterr().out.startswith("Next: 50%")


def test_progress_can_be_turned_off(seconds_per_step, capsys, monkeypatch):
    seconds_per_step(60)
    with Progress("Hidden", 2, shown=False) as hidden:
        hidden.advance()
    monkeypatch.setattr(log, "level", logging.ERROR)
    list(track(range(2), "Silenced", 2))
    assert capsys.readouterr() == ("", "")


def test_a_bar_shows_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(log, "level", logging.NOTSET)
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_A_BAR", 0)
    with Progress("Sampling", 4, shown=True) as shown:
        shown.advance()
    assert "left" in capsys.readouterr().err
