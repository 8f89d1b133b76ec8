"""What is needed to get a report again."""

import hashlib
import platform
from importlib.metadata import version
from typing import TYPE_CHECKING, cast

import msgspec
import pandas as pd

from bayesbt.bayes import sampling
from bayesbt.display.report.study import Analysis, Study
from bayesbt.evaluation.entrants import ReadsMoreColumns
from bayesbt.penalized import fitting
from bayesbt.penalized.mode import Mode
from bayesbt.results.fit import Fit

if TYPE_CHECKING:
    from bayesbt.bayes.posterior import Posterior

_LIBRARIES = ("bayesbt", "numpy", "scipy", "pandas", "numba", "pytensor", "nutpie", "arviz-stats")


def call(study: Study) -> str:
    """Python that makes the report, given the matches and the model files that the page prints."""
    lines, fits = ["import bayesbt as bt", ""], []
    for number, analysis in enumerate(study.analyses, 1):
        lines.append(f'model = bt.load_model("model-{number}.toml")')
        for fit in analysis.fits:
            fits.append(name := f"{'mode' if isinstance(fit, Mode) else 'posterior'}_{number}")
            if isinstance(fit.recipe, ReadsMoreColumns):
                lines.append(f"{name} = bt.from_pymc(extended, idata)  # your own PyMC model and its trace")
            else:
                lines.append(f"{name} = model.{_method_call(fit)}")
    scheme = f", scheme={study.settings.scheme!r}" if study.settings.scheme else ""
    scoring = f", matches, seed={study.settings.seed}{scheme}" if study.data else ""
    return "\n".join([*lines, f'bt.make_report([{", ".join(fits)}]{scoring}).save("report.html")'])


def _method_call(fit: Fit) -> str:
    if not isinstance(fit, Mode):
        backend = ', backend="pymc"' if cast("Posterior", fit).diagnostics.sampler == "pymc" else ""
        return f"sample(matches, {_options(fit)}{backend})"
    return (
        f"forward(matches, alpha={fit.recipe.alpha})"
        if fit.recipe.alpha
        else f"fit(matches, {_options(fit)})"
    )


def _options(fit: Fit) -> str:
    """The seed, and the options that are not the defaults."""
    if isinstance(fit, Mode):
        options, defaults = fit.recipe.options, fitting.DEFAULTS
        given = {"refit": fit.recipe.refitted, **msgspec.structs.asdict(options), "lam": options.lam or None}
    else:
        given, defaults = vars(fit.recipe), sampling.DEFAULTS
    return ", ".join(
        f"{name}={value!r}"
        for name, value in given.items()
        if name == "seed" or (value != defaults.get(name, value) and name != "jobs")
    )


def model_file(analysis: Analysis) -> str:
    """The model as TOML."""
    return msgspec.toml.encode(analysis.fit.layout.spec).decode().strip()


def facts(study: Study) -> dict[str, str]:
    """The data's fingerprint, and the versions."""
    found = {}
    if study.data:
        table = study.data.table
        digest = hashlib.sha256(
            pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes()
        ).hexdigest()
        found["Data"] = f"{len(table):,} rows as read, with the fingerprint {digest[:16]}"
    libraries = (f"{name} {version(name)}" for name in _LIBRARIES)
    return found | {"Versions": ", ".join([*libraries, f"Python {platform.python_version()}"])}
