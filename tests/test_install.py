"""The package as users get it: from a wheel or a git URL, read-only, in a new environment with empty caches.

Compiling takes most of the time, so all tests share one environment and one cold start.
"""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
TIMEOUT_SECONDS = 1500
LOAD_SHIPPED = """
import sys, bayesbt as bt
models, tournaments = (names.split() for names in sys.argv[1:])
print(len([*map(bt.load_model, models), *map(bt.load_tournament, tournaments)]))
"""


def run(*command, check=True, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **options)
    assert not (check and done.returncode), f"{command} exited with {done.returncode}:\n{done.stderr}"
    return done


def program(name):
    found = os.environ.get(name.upper()) or shutil.which(name)  # `uv run` names itself in UV
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def uv(*arguments):
    # A version manager's shim may find uv only from the checkout.
    run(program("uv"), *arguments, cwd=ROOT)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@dataclass
class User:
    """Someone with an environment and a home folder of their own, who can't write into the package."""

    home: Path
    environment: Path

    @property
    def package(self):
        (package,) = self.environment.glob("lib/*/site-packages/bayesbt")
        return package

    def run(self, name, *arguments, **options):
        # Root ignores permissions, unless it gives up the capability to do so.
        drop = ["--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        prefix = [program("setpriv"), *drop] if os.geteuid() == 0 else []
        variables = {"HOME": str(self.home), "PATH": os.defpath, "LANG": "C.UTF-8"}
        command = [*prefix, self.environment / "bin" / name, *arguments]
        return run(*command, cwd=self.home, env=variables, **options)

    @contextmanager
    def installed(self, requirement):
        options = ["--python", self.environment, "--reinstall-package", "bayesbt"]
        uv("pip", "install", *options, requirement)
        # Only folders: the files may be hard links into uv's cache.
        folders = [self.package, *filter(Path.is_dir, self.package.rglob("*"))]
        try:
            for folder in folders:
                folder.chmod(0o555)
            probe = self.run("python", "-c", "import bayesbt; open(bayesbt.__file__ + 'x', 'w')", check=False)
            assert "PermissionError" in probe.stderr and str(self.package) in probe.stderr, probe.stderr
            yield
        finally:
            for folder in folders:
                folder.chmod(0o755)

    def demo(self, name):
        done = self.run("bayesbt", "demo", "--json", "--out", f"{name}.html")
        return Demo(json.loads(done.stdout), done.stderr, (self.home / f"{name}.html").read_text("utf-8"))

    def load_shipped(self, models):
        names = [[file.stem for file in each.glob("[!_]*.toml")] for each in (models, models / "tournaments")]
        return int(self.run("python", "-c", LOAD_SHIPPED, *map(" ".join, names)).stdout)


@dataclass
class Demo:
    result: dict
    messages: str
    page: str


@dataclass
class Install:
    files: dict
    loaded: int
    demos: list


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree as it is now, committed or not."""
    git, copy = program("git"), tmp_path_factory.mktemp("source")
    listed = run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "Snapshot"]):
        run(git, *step, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def installs(source, tmp_path_factory):
    """The wheel runs twice at once on empty caches. The git URL then replaces it, and runs once."""
    if os.name != "posix":
        pytest.skip("these tests rest on POSIX permissions")
    home, environment, built = map(tmp_path_factory.mktemp, ("home", "environment", "built"))
    uv("build", "--out-dir", built, source)  # by way of the source distribution
    uv("venv", "--python", sys.executable, environment)
    user, found = User(home, environment), {}
    for origin, requirement, names in (
        ("wheel", next(built.glob("*.whl")), ["first", "second"]),
        ("git", f"git+{source.as_uri()}", ["third"]),
    ):
        with user.installed(requirement), ThreadPoolExecutor() as pool:
            demos = list(pool.map(user.demo, names))
            found[origin] = Install(files_in(user.package), user.load_shipped(source / "models"), demos)
    return found


@pytest.fixture(params=["wheel", "git"])
def install(installs, request):
    return installs[request.param]


def test_the_package_holds_its_code_templates_models_and_tournaments(install, source):
    models = {f"models/{name}": content for name, content in files_in(source / "models").items()}
    assert install.files == files_in(source / "bayesbt") | models
    data_files = {
        "py.typed",
        "__init__.pyi",
        "display/templates/report.html",
        "models/tournaments/euro-2024.toml",
    }
    assert data_files <= set(install.files)
    assert install.loaded == len(list((source / "models").rglob("[!_]*.toml")))


def test_the_demo_runs_from_a_read_only_install(install):
    for demo in install.demos:
        assert demo.result["converged"] and demo.result["findings"]
        assert "Top 1" in demo.page and "<style>" in demo.page and demo.page.rstrip().endswith("</html>")
        assert "Traceback" not in demo.messages and "Warning:" not in demo.messages


def test_two_processes_start_together_on_empty_caches(installs):
    first, second = installs["wheel"].demos
    assert "Compiling for this machine" in first.messages and "Compiling for this machine" in second.messages
    assert first.result["findings"] == second.result["findings"]


def test_a_later_run_reuses_what_they_compiled(installs):
    (later,) = installs["git"].demos
    assert "Compiling" not in later.messages
    assert later.result["findings"] == installs["wheel"].demos[0].result["findings"]
