"""A mode as the groups of a saved file, which `storage.schema` lists."""

import json
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from bayesbt.design import Layout
from bayesbt.penalized.inference import Inference
from bayesbt.penalized.options import Options
from bayesbt.penalized.over_sds import OverSds
from bayesbt.penalized.path import Path
from bayesbt.penalized.procedure import Choice, Procedure
from bayesbt.penalized.uncertainty import Uncertainty
from bayesbt.solver import Solutions

if TYPE_CHECKING:
    from xarray import Dataset, DataTree

# The second dimension of the path's arrays that have one. The first is `step`.
_SECOND_DIMENSION = {
    "x": "coefficient",
    "runaways": "coefficient",
    "variances": "random_term",
    "variance_errors": "random_term",
    "variance_df": "random_term",
}
_BY_COEFFICIENT = ("centre", "inflation", "degrees_of_freedom")
_SPARSE_PARTS = ("data", "indices", "indptr")


class Saved(NamedTuple):
    """All that a file holds of a mode. `probe_loglik` is that of `own_matches`, or NaN."""

    procedure: Procedure
    choice: Choice
    inference: Inference | None
    uncertainty: Uncertainty | None
    over_sds: OverSds | None
    probe_loglik: float


def as_tree(saved: Saved) -> "DataTree":
    """The group `path`, and where they exist `inference`, `uncertainty`, `over_sds` and `steps`."""
    import xarray as xr

    groups = {
        "path": _path_as_dataset(saved.procedure, saved.choice).assign_attrs(probe_loglik=saved.probe_loglik)
    }
    if inference := saved.inference:
        errors = {"standard_errors": ("coefficient", inference.standard_errors)}
        groups["inference"] = xr.Dataset(errors, attrs={"marginal_loglik": inference.marginal_loglik})
    if saved.uncertainty:
        groups["uncertainty"] = _uncertainty_as_dataset(saved.uncertainty)
    if nodes := saved.over_sds:
        groups["over_sds"] = xr.Dataset(
            {name: (("node", _SECOND_DIMENSION[name]), array) for name, array in vars(nodes).items()}
        )
    if (steps := saved.choice.steps) is not None:
        groups["steps"] = xr.Dataset({name: ("test", np.array(steps[name].tolist())) for name in steps})
    return xr.DataTree.from_dict(groups)


def from_tree(tree: "DataTree", layout: Layout) -> Saved:
    """The inverse of `as_tree`."""
    groups = {name: group.to_dataset() for name, group in tree.children.items()}
    how = msgspec.json.decode(groups["path"].attrs["choice"])
    procedure = Procedure(
        layout.spec, msgspec.convert(how["options"], Options), how["refitted"], how["alpha"]
    )
    steps = inference = uncertainty = over_sds = None
    if "steps" in groups:
        steps = pd.DataFrame({name: column.values for name, column in groups["steps"].items()})
    if "inference" in groups:
        group = groups["inference"]
        inference = Inference(group["standard_errors"].values, float(group.attrs["marginal_loglik"]))
    if "uncertainty" in groups:
        uncertainty = _uncertainty_from(groups["uncertainty"])
    if "over_sds" in groups:
        over_sds = OverSds(groups["over_sds"]["x"].values, groups["over_sds"]["variances"].values)
    choice = Choice(_path_from(groups["path"], layout), how["row"], steps)
    return Saved(
        procedure, choice, inference, uncertainty, over_sds, float(groups["path"].attrs["probe_loglik"])
    )


def _path_as_dataset(procedure: Procedure, choice: Choice) -> "Dataset":
    import xarray as xr

    path = choice.path
    arrays = path.solutions._asdict() | path.validation
    arrays |= {"runaways": path.runaways.astype(np.int8), "lam": path.lams}
    terms, labels = zip(*path.layout.names(), strict=True)
    how = {
        "options": procedure.options,
        "row": choice.row,
        "refitted": procedure.refitted,
        "alpha": procedure.alpha,
    }
    return xr.Dataset(
        {
            name: (("step", _SECOND_DIMENSION.get(name))[: array.ndim], array)
            for name, array in arrays.items()
        },
        {"term": ("coefficient", list(terms)), "label": ("coefficient", list(labels))},
        {"choice": msgspec.json.encode(how).decode(), "responses": path.responses},
    )


def _path_from(group: "Dataset", layout: Layout) -> Path:
    return Path(
        layout,
        group["lam"].values,
        Solutions(**{name: group[name].values for name in Solutions._fields}),
        float(group.attrs["responses"]),
        group["runaways"].values.astype(bool),
        {name: group[name].values for name in ("cv", "cv_se") if name in group},
    )


def _uncertainty_as_dataset(uncertainty: Uncertainty) -> "Dataset":
    import xarray as xr

    gaussian = uncertainty.gaussian
    arrays: dict[str, Any] = {name: ("coefficient", getattr(uncertainty, name)) for name in _BY_COEFFICIENT}
    if uncertainty.root.size:
        arrays["root"] = ("coefficient", "direction"), uncertainty.root
    if uncertainty.shapes is not None:
        arrays["shapes"] = ("coefficient", "score"), uncertainty.shapes
    for name, matrix in {"basis": gaussian.basis, "precision": gaussian.precision.tocsr()}.items():
        arrays |= {f"{name}_{part}": (f"{name}_{part}_item", getattr(matrix, part)) for part in _SPARSE_PARTS}
    attrs = {"judges": json.dumps(uncertainty.judges), "free_values": gaussian.basis.shape[1]}
    return xr.Dataset(arrays, attrs=attrs)


def _uncertainty_from(group: "Dataset") -> Uncertainty:
    from scipy.sparse import csr_array

    from bayesbt.solver.gaussian import Gaussian

    size = group.sizes["coefficient"]

    def matrix(name: str, columns: int) -> csr_array:
        return csr_array(tuple(group[f"{name}_{part}"].values for part in _SPARSE_PARTS), (size, columns))

    basis, precision = matrix("basis", int(group.attrs["free_values"])), matrix("precision", size)
    return Uncertainty(
        **{name: group[name].values for name in _BY_COEFFICIENT},
        gaussian=Gaussian(group["centre"].values, basis, precision),
        root=group["root"].values if "root" in group else np.empty((size, 0)),
        shapes=group["shapes"].values if "shapes" in group else None,
        judges=json.loads(group.attrs["judges"]),
    )
