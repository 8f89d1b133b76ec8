import pytest

import bayesbt as bt


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, name="mine"):
        (path := tmp_path / f"{name}.toml").write_text(text)
        return bt.load_model(path)

    return write_and_load


def test_a_file_inherits_all_but_the_name(load):
    assert load('extends = "forecast"') == bt.load_model("forecast").replace(name="mine")
    assert load('extends = "goals"', name="goals") == bt.load_model("goals")


def test_a_table_is_merged_a_list_replaced_and_false_removes_a_table(load):
    model = load('extends = "forecast"\n[priors]\nweak_sd = 1\n[[ratings]]\nname = "elo"')
    assert model.priors == bt.Priors(weak_sd=1, ratings_sd=bt.load_model("forecast").priors.ratings_sd)
    assert model.ratings == (bt.Ratings(name="elo"),)
    model = load('extends = "goals"\nhome = false\n[attack]\nsd = 0.2')
    assert (model.home, model.attack) == (None, bt.TeamTerm(penalty="random", sd=0.2))


@pytest.mark.parametrize("base", ["base.toml", "base"])
def test_a_chain_of_files_is_found_beside_each_other(load, base):
    load('extends = "tiers"\nname = "Base"\ncategories = 5', name="base")
    model = load(f'extends = "{base}"\nadaptive = false')
    assert model == bt.load_model("tiers").replace(name="mine", categories=5, adaptive=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "forcast"', "Did you mean 'forecast'"),
        ('extend = "goals"', "Did you mean 'extends'"),
        ('extends = "other.toml"', "no model file .*other.toml"),
        ('extends = "mine.toml"', "extends itself"),
        ('extends = ["goals"]', "extends"),
        ('extends = "goals"\nfamily = "ordinal"', r"mine.toml, which extends goals: .*\[attack\] needs"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(bt.InputError, match=message):
        load(text)
