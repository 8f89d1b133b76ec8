"""A second run of `bayesbt demo`, less its sampling, against a bare `import pymc`.

Each is a new process, timed by its CPU seconds; the median of five counts. Sampling is the call that draws
the posterior, with the import of the sampler. `ratio` is the import's time over ours; the aim is 1/3.
"""

import statistics
import tempfile

from measure import process

DEMO = """
import gc, sys, time
gc.set_threshold(1_000_000)  # as the command itself does before its imports
from bayesbt.bayes.posterior import Sampling
from bayesbt.cli import main

def draw(*arguments, untimed=Sampling.run, **options):
    start = time.process_time()
    result = untimed(*arguments, **options)
    print(time.process_time() - start)
    return result

Sampling.run = draw
main(["demo", "--json"])
"""


def cpu_seconds(code: str) -> tuple[float, str]:
    """The time of a new Python process, and the first line that it prints."""
    with tempfile.TemporaryDirectory() as folder:
        done = process("-c", code, cwd=folder)
    return done.cpu_seconds, done.output.partition("\n")[0]


def run(repeats: int = 5) -> list[dict]:
    rounds = [(cpu_seconds(DEMO), cpu_seconds("import pymc")[0]) for _ in range(repeats + 1)][1:]
    ours = statistics.median(total - float(sampling) for (total, sampling), _ in rounds)
    peer = statistics.median(bare for _, bare in rounds)
    whole = statistics.median(total for (total, _), _ in rounds)
    work = f"demo without sampling (whole: {whole:.1f} s)"
    return [{"work": work, "ours": ours, "peer": peer, "peer_name": "import pymc", "ratio": peer / ours}]


if __name__ == "__main__":
    print(*run(), sep="\n")
