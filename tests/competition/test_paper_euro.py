"""The claim that docs/paper-euro.md makes about Table 3 of Groll and Abedieh (2012)."""

import runpy
from pathlib import Path

import bayesbt as bt


def test_table_3_comes_within_half_a_published_standard_error(raw_dir):
    paper = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "paper_euro.py"))
    matches = paper["with_extra_time"](bt.datasets.load("euro-2004-2008"))
    fit = paper["FINALS"]["sd given"].fit(matches)
    published = paper["PUBLISHED"]["table_3"]
    assert fit.sds == {"attack": 0.170}
    assert set(fit.summary()["term"]) == {*published, "attack"}
    for term, (estimate, se) in published.items():
        assert abs(fit.values[term].item() - estimate) < se / 2, term
