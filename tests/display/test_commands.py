import json
import shlex
from pathlib import Path

import pandas as pd
import posterior_report
import pytest
from bs4 import BeautifulSoup

import bayesbt as bt
from bayesbt.cli import main


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch, duel):
    monkeypatch.chdir(tmp_path)
    duel.replace("A", "=1+1").to_csv("my votes.csv", index=False)


def run(line):
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(line))
    return stop.value.code


def page(path):
    return BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser")


def test_the_demo_says_that_it_is_simulated_and_finds_the_truth(capsys):
    assert run("demo --jobs 1") == 0
    printed, written = " ".join(capsys.readouterr().out.split()), page("bayesbt-demo.html")
    assert "simulated" in written.h1.text and "simulated" in printed[:30]
    assert "fall into tiers" in printed and "has 3, of 6, 6 and 6 teams" in printed
    assert "higher running" in printed and "no clear effect of fouls" in written.text
    assert all(line.text.partition(". ")[2] in printed for line in written.select(".headlines li"))


def test_the_printed_command_makes_the_page_again(capsys):
    assert run("report 'my votes.csv' -m ranking --method map --dates day-first --out a.html --json") == 0
    assert json.loads(capsys.readouterr().out)["converged"]
    first = page("a.html")
    Path("a.html").unlink()
    assert "--dates day-first" in (command := first.select_one("#rerun code").text)
    assert run(command.removeprefix("bayesbt")) == 0
    assert page("a.html") == first and str(Path.cwd()) not in str(first)


def test_an_unconverged_sampler_comes_first_and_exits_with_3(capsys):
    assert run("report 'my votes.csv' --model ranking --draws 20 --jobs 1 --out a.html") == 3
    assert capsys.readouterr().out.startswith("Not converged")
    assert "failed its checks" in page("a.html").header.select_one("[role=alert]").text


@pytest.mark.parametrize("out", ["missing/a.html", ".", "'my votes.csv'"])
def test_a_bad_out_is_found_before_the_work(out, capsys, monkeypatch):
    monkeypatch.setattr(bt.Model, "fit", lambda *_, **__: pytest.fail("a fit began"))
    assert run(f"report 'my votes.csv' --model ranking --out {out}") == 2
    assert out.strip("'") in capsys.readouterr().err


def test_the_script_writes_the_page_the_draws_and_the_tables():
    assert posterior_report.main(["my votes.csv", "--model", "ranking", "--out", "results"]) == 0
    means = bt.load_fit("results/posterior.nc").summary()["mean"]
    assert pd.read_csv("results/estimates.csv")["mean"].tolist() == pytest.approx(means.tolist())
    assert page("results/report.html").h1.text == "Report on my votes.csv"


@pytest.mark.parametrize("folder", ["{home}/secret", "~/secret", "../secret"])
def test_the_page_names_no_folder_outside_the_working_one(folder, tmp_path, monkeypatch, duel):
    secret, working = tmp_path / "secret", tmp_path / "working"
    for each in (secret / "old", working):
        each.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(working)
    duel.to_csv(secret / "votes.csv", index=False)
    duel[1:].to_csv(secret / "old" / "votes.csv", index=False)
    duel[2:].to_excel(secret / "book.xlsx", sheet_name="Tab", index=False)
    (secret / "teams.csv").write_text("team,age\nA,3\n")  # B has no row, which gives a note
    (secret / "aliases.csv").write_text("alias,team\nAy,A\n")
    (secret / "mine.toml").write_text("[ability]\n")
    line = (
        "report @/votes.csv @/old/votes.csv '@/book.xlsx#Tab' --model @/mine.toml --model ranking "
        "--teams @/teams.csv --aliases @/aliases.csv --method map --seed 0 --out @/a.html"
    )
    assert run(line.replace("@", folder.format(home=tmp_path))) == 0
    written = page(secret / "a.html")
    assert "secret" not in str(written) and "teams.csv: no row" in written.text
    expected = line.replace("@/old", "folder-2").replace("@/", "")
    assert written.select_one("#rerun code").text == f"bayesbt {expected}"
