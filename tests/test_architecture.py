"""Rules of the package's structure that the layers of `lint-imports` don't cover."""

import re
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import bayesbt
from bayesbt import families

ROOT = Path(__file__).parents[1]


def test_no_circle_of_imports_between_files():
    """Late imports count, and so do those for type checking."""
    graph = grimp.build_graph("bayesbt", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_nothing_outside_families_asks_which_family_it_has():
    kinds = [
        each
        for each in vars(families).values()
        if isinstance(each, type) and issubclass(each, families.Family)
    ]
    classes = "|".join(kind.__name__ for kind in kinds)
    names = "|".join(kind.name for kind in kinds if hasattr(kind, "name"))
    question = re.compile(
        rf'is(instance|subclass)\(.*\b({classes})\b|(==|!=| in) \(?"({names})"|response_name [=!]='
        r"|predictors *([=!]=|[<>])|(eta|response)\.shape\[-?1\] [=!]="
    )
    assert not lines_with(question, outside="families")


def test_one_file_uses_numbas_internals():
    assert not lines_with(re.compile(r"numba\.(core|np|cpython)\b"), outside="compiling.py")


def test_only_storage_knows_of_earlier_formats():
    assert not lines_with(re.compile(r"format[ _][12]\b", re.IGNORECASE), outside="storage")


def test_every_module_has_a_layer_and_every_folder_its_row_in_the_manual():
    contract = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"][
        "contracts"
    ][0]
    layered = {name for layer in contract["layers"] for name in layer.split(" | ")}
    folders = {name.partition(".")[0] for name in layered}
    split = {name.partition(".")[0] for name in layered if "." in name}
    graph = grimp.build_graph("bayesbt", cache_dir=None)
    parents = ["bayesbt", *(f"bayesbt.{name}" for name in split)]
    found = {child.removeprefix("bayesbt.") for parent in parents for child in graph.find_children(parent)}
    assert found == layered | split
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M)
    assert folders <= set(re.findall(r"`(\w+)", " ".join(rows)))


def lines_with(pattern, outside):
    package = Path(bayesbt.__file__).parent
    return [
        f"{file.relative_to(package)}: {line.strip()}"
        for file in package.rglob("*.py")
        if outside not in file.relative_to(package).parts
        for line in file.read_text("utf-8").splitlines()
        if pattern.search(line)
    ]
