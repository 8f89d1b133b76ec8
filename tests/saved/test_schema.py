"""A saved fit holds every value under a known key, and anything else is refused."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
import xarray as xr

import bayesbt as bt
from bayesbt.storage import schema

RELEASED = Path(__file__).parent / "format_2"
KINDS = ["forecast_stakes", "spline_factor", "judges", "margin_walk_posterior", "judges_posterior"]


def opened(name, saved_format, tmp_path):
    path = RELEASED / f"{name}.nc"
    if saved_format == schema.FORMAT:
        bt.load_fit(path).save(path := tmp_path / "today.nc")
    return xr.load_datatree(path, engine="h5netcdf")


def assert_refused(tree, tmp_path, message):
    tree.to_netcdf(path := tmp_path / "changed.nc", engine="h5netcdf")
    with pytest.raises(bt.InputError, match=f"damaged.*{message}"):
        bt.load_fit(path)


def tables_in(value, path=()):
    """Each table within JSON, with its path. Those whose keys are the model's names are left out."""
    if isinstance(value, dict) and path[-1:] not in (("units",), ("usage",), ("learnt",), ("left_out",)):
        yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else (("[]", each) for each in value):
            yield from tables_in(item, (*path, key))


def records(base=schema.Record):
    for record in base.__subclasses__():
        yield record
        yield from records(record)


@pytest.mark.parametrize("record", list(records()), ids=lambda record: record.__name__)
def test_a_record_has_no_default_and_every_field_of_its_class(record):
    assert not record.__struct_defaults__
    if kind := getattr(record, "stands_for", None):
        own = [field.name for field in fields(kind)] if is_dataclass(kind) else None
        own = own or getattr(kind, "_fields", None) or kind.__struct_fields__
        assert set(record.__struct_fields__) == set(own)


@pytest.mark.parametrize("saved_format", [2, schema.FORMAT])
@pytest.mark.parametrize("name", KINDS)
def test_any_renamed_or_missing_key_is_refused(name, saved_format, tmp_path, monkeypatch):
    tree = opened(name, saved_format, tmp_path)
    layout, path = json.loads(tree.attrs["layout"]), RELEASED / f"{name}.nc"

    # Writing a file for each key would take a minute.
    monkeypatch.setattr(xr, "load_datatree", lambda *_, **__: _with_layout(tree, layout))
    for table in dict(tables_in(layout)).values():
        for key in list(table):
            value = table.pop(key)
            if saved_format == schema.FORMAT:
                with pytest.raises(bt.InputError, match="damaged"):
                    bt.load_fit(path)
            table[f"{key}_x"] = value
            with pytest.raises(bt.InputError, match="damaged"):
                bt.load_fit(path)
            table[key] = table.pop(f"{key}_x")
    assert bt.load_fit(path).teams


def _with_layout(tree, layout):
    tree = tree.copy()
    tree.attrs = tree.attrs | {"layout": json.dumps(layout)}
    return tree


@pytest.mark.parametrize("saved_format", [2, schema.FORMAT])
def test_a_renamed_variable_group_or_option_is_refused(saved_format, tmp_path):
    tree = opened("judges", saved_format, tmp_path)
    renamed = tree.copy()
    name = "sandwich" if saved_format == 2 else "root"
    renamed["uncertainty"] = tree["uncertainty"].to_dataset().rename({name: "robust"})
    assert_refused(renamed, tmp_path, f"robust|{name}")
    renamed = tree.drop_nodes("uncertainty").assign(errors=tree["uncertainty"].copy())
    assert_refused(renamed, tmp_path, "errors|uncertainty")
    tree["path"].attrs["choice"] = tree["path"].attrs["choice"].replace('"folds"', '"fold"')
    assert_refused(tree, tmp_path, "fold")


def test_what_a_fit_may_lack_cannot_go_missing(tmp_path):
    tree = opened("judges_posterior", schema.FORMAT, tmp_path)
    assert_refused(tree.drop_nodes("unadjusted"), tmp_path, "unadjusted")


def test_a_value_out_of_its_range_is_refused(tmp_path):
    tree = opened("ranking", schema.FORMAT, tmp_path)
    tree.attrs["layout"] = tree.attrs["layout"].replace('"penalty":"none"', '"penalty":"ridge"')
    assert_refused(tree, tmp_path, "ridge")
