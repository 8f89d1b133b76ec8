import sys
from pathlib import Path

# The tests run small versions of the long checks.
sys.path.insert(0, str(Path(__file__).parents[2] / "scripts" / "checks"))
