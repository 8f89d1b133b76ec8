import msgspec
import pytest

import bayesbt as bt
from bayesbt._runtime.files import shipped_models
from bayesbt.spec import ModelSpec

POISSON = 'family = "poisson"\n'
COVARIATE = '[[covariates]]\nnames = ["x"]\ntiming = "pre-match"\n'


def load(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return bt.load_model(tmp_path / "mine.toml")


@pytest.mark.parametrize("name", sorted(file.stem for file in shipped_models().glob("*.toml")))
def test_named_models_survive_json(name):
    spec = bt.load_model(name).spec
    assert spec.name == name
    assert msgspec.json.decode(msgspec.json.encode(spec), type=ModelSpec) == spec


def test_a_file_and_objects_give_the_same_model(tmp_path):
    text = (
        'decay = "auto"\n[ability]\nwalk = "week"\n[newcomers]\n[[ratings]]\nsources = [{ name = "shots" }]'
    )
    built = bt.Model(
        name="mine",
        decay="auto",
        ability=bt.TeamTerm(walk="week"),
        newcomers=bt.Newcomers(),
        ratings=(bt.Ratings(sources=(bt.Source(name="shots"),)),),
    )
    assert load(tmp_path, text) == built
    assert (built.timing, built.needs_dates, built.sources) == ("pre-match", True, ["shots"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[abilty]", "Did you mean 'ability'"),
        ('[ability]\npenalty = "fuse"', "Did you mean 'fused'"),
        ('family = "dixon"', "Did you mean 'dixon-coles'"),
        ('decay = "automatic"\n[ability]', "Did you mean 'auto'"),
        ("decay = -0.1\n[ability]", "decay"),
        ("decay = nan\n[ability]", "decay"),
        ("[ability", "mine.toml"),
        ("", "no term"),
        ("[attack]", "needs a goal family"),
        (POISSON + "[ability]", "needs family"),
        ('[home]\npenalty = "fused"', 'needs by = "team"'),
        ("[ability]\nsd = 1", 'sd needs penalty = "random"'),
        ("[ability]\nwalk_sd = 1", "walk_sd needs walk"),
        ('[ability]\nwalk = "seasons"', "Did you mean 'season'"),
        ('[[covariates]]\nnames = ["x"]', "timing"),
        (COVARIATE * 2, "twice"),
        (COVARIATE + 'side = "opponent"', "needs a goal family"),
        (COVARIATE + '[[ratings]]\nname = "x"', "can't be called 'x'"),
        ('[[ratings]]\nname = "home"', "can't be called 'home'"),
        ('[[ratings]]\nsources = [{ name = "goals", nois = 1 }]', "Did you mean 'noise'"),
        ("[[ratings]]\nbreak_keep = 2", "break_keep"),
        ('[[ratings]]\nof = "pace"\nsources = [{ name = "goals" }]', "needs a goal family"),
        (POISSON + '[[ratings]]\nof = "pace"', "other than the result"),
        (
            POISSON + '[[ratings]]\n[[ratings]]\nof = "pace"\nsources = [{ name = "goals" }]',
            "change their name",
        ),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(bt.InputError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[[covariates]]\nnames = ["x"]',
            '[[covariates]] needs the key timing: "post-match" or "pre-match".',
        ),
        (
            COVARIATE + '[[covariates]]\ntiming = "pre-match"',
            "[[covariates]] number 2 needs the key names: a list",
        ),
        (
            COVARIATE.replace('["x"]', '"x"'),
            'square brackets (at least 1), each item text in quotes, not "x".',
        ),
        ("[covariates]", "covariates must be tables, each headed [[covariates]], not [covariates]."),
        ("[[home]]", "home must be a table headed [home], not [[home]]."),
        ("home = true", "home must be a table headed [home], not true."),
        ("[[effects]]", "[[effects]] needs the key by"),
        ("[[ratings]]\nsources = [{ noise = 1 }]", "[[ratings.sources]] needs the key name"),
        ('adaptive = "false"', 'adaptive must be true or false, without quotes, not "false".'),
        (
            COVARIATE + "spline = 3",
            "[[covariates]]: spline must be a whole number (at least 4, at most 40), not 3.",
        ),
        ("decay = 2", 'decay must be a number (at least 0, at most 1), or "auto", not 2.'),
        ("[ability]\nsd = 1", '[ability]: sd needs penalty = "random"'),
        ("[attack]\n" + POISSON, "own family goes at the top, before any table."),
        ('penalty = "fused"\n[ability]', "penalty is a key of these tables: home, ability"),
        ("[ability]\npenalty = fused\n", "`penalty = fused`. Text needs straight quotes"),
        (COVARIATE.replace("names", "name"), "Did you mean 'names'"),
        ("[home]\n[ability", "`[ability`"),
    ],
)
def test_slips_are_told_in_the_words_of_the_file(tmp_path, text, message):
    with pytest.raises(bt.InputError) as refusal:
        load(tmp_path, text)
    assert message in str(refusal.value)


def test_objects_are_checked_like_files():
    with pytest.raises(bt.InputError, match="decay"):
        _ = bt.Model(decay=-1, home=bt.Term()).spec


def test_unknown_models_are_named():
    with pytest.raises(bt.InputError, match="Did you mean 'forecast'"):
        bt.load_model("forcast")
    with pytest.raises(bt.InputError, match="no model file"):
        bt.load_model("absent.toml")
