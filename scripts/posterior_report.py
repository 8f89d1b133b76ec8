"""A posterior report for any data and model, with the draws and the tidy tables beside the page.

    python scripts/posterior_report.py bundesliga-2015 --model tiers --out results

writes `report.html`, `posterior.nc` and a CSV file for each table into the folder `results`. It exits with 2
on bad input, and with 3 if the sampler fails its checks.
"""

import argparse
import logging
import sys
from pathlib import Path

import bayesbt as bt
from bayesbt._runtime.files import require_writable
from bayesbt.data import write_csv


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", help="one or more files, or a data set's name")
    parser.add_argument("--model", required=True, help="a model file or a named model")
    parser.add_argument("--out", type=Path, default=Path("posterior-report"), help="the folder to write")
    parser.add_argument("--draws", type=int, help="the draws in each chain")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args(arguments)
    try:
        given.out.mkdir(parents=True, exist_ok=True)
        require_writable(given.out / "report.html")
        report = bt.make_report(given.model, given.data, draws=given.draws, seed=given.seed)
        report.save(given.out / "report.html")
        report.study.analyses[0].posterior.save(given.out / "posterior.nc")
        for name, table in report.tables.items():
            write_csv(table, given.out / f"{name}.csv")
    except (bt.InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    print(report)
    return 0 if report.converged else 3


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("bayesbt").setLevel(logging.INFO)
    sys.exit(main())
