import pytest

from bayesbt.competition.formats.loading import load_tournament, tournament_names
from bayesbt.competition.simulation.monte_carlo import simulate
from bayesbt.errors import InputError

GROUPS = {name: [f"{name}{n}" for n in range(4)] for name in "ABCD"}


def test_a_file_extends_a_shape_or_a_file_beside_it(tmp_path):
    groups = "\n".join(f"{name} = {teams}" for name, teams in GROUPS.items())
    (tmp_path / "draw.toml").write_text(f'extends = "euro-2004-2012"\n[groups]\n{groups}')
    (tmp_path / "cup.toml").write_text('extends = "draw.toml"\nhosts = ["B1"]')
    cup = load_tournament(tmp_path / "cup.toml")
    assert (cup.title, cup.hosts, len(cup.entrants), cup.newcomers) == ("cup", ("B1",), 16, ())
    assert cup.bracket == load_tournament("euro-2012").bracket


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "euro-2013"', "Did you mean 'euro-201"),
        ('extends = "cup.toml"', "extends itself"),
        ('extends = "gone.toml"', "no tournament file"),
        ('host = ["A"]', "hosts"),
        ('tiebreaks = ["goal_diference"]', "goal_difference"),
        ("groups = [", "cup.toml"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "cup.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_tournament(tmp_path / "cup.toml")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"groups": GROUPS | {"B": ["x", "y", "z"]}}, "group B has 3 teams"),
        ({"groups": GROUPS | {"B": ["x", "y", "z", "a1 "]}}, "more than once: A1, a1"),
        ({"groups": GROUPS | {"B": ["x", "y", "Turkey", "Türkiye"]}}, "more than once: Turkey"),
        ({"groups": GROUPS | {"E": list("wxyz")}}, "no slot 1E"),
        ({"groups": {name: GROUPS[name] for name in "ABC"}}, "needs a group 'D'"),
        ({"teams": ["x", "y"]}, "not both"),
        ({"bracket": [["1A", "1B"], ["1C", "1D"], ["2A", "2B"]]}, "3 matches"),
        ({"bracket": [["1A", "1B"], ["1C", "1A"]]}, "1A more than once"),
        ({"bracket": [["1A", "1B"], ["1C", "5D"]]}, "'5D' is beyond"),
        ({"bracket": [["1A", "1B"], ["1C", "2D"]]}, "no slot 1D"),
        ({"bracket": [["1A", "1B"], ["1C", "D1"]]}, "'D1' is neither"),
        ({"hosts": ["Z9"]}, "in hosts: Unknown team 'Z9'"),
        ({"tie_order": ["Z9"]}, "in tie_order: Unknown team 'Z9'"),
        ({"hosted": [["A1", "B1"]]}, "no group match"),
        ({"venues": {"final": ["A1", "A2"]}}, "2 venues"),
        ({"venues": {"finale": ["A1"]}}, "Did you mean 'final'"),
        ({"venue": "home"}, "even number of legs"),
        ({"tiebreaks": ["points", "head_to_head_again"]}, "must follow"),
        ({"legs": 0}, "legs"),
        ({"leg": 2}, "Did you mean 'legs'"),
    ],
)
def test_a_format_that_does_not_add_up(changes, message):
    with pytest.raises(InputError, match=message):
        load_tournament("euro-2004-2012", **{"groups": GROUPS, **changes})


def test_a_slot_table_must_hold_each_case_once():
    rows = load_tournament("euro-2024").best_slots
    for changes, message in [
        ({"best_slots": rows[1:]}, "no row for the groups A, B, C, D"),
        ({"best_slots": (*rows, "DCBA")}, "two rows"),
        ({"best_slots": (*rows, "AABC")}, "4 different groups"),
        ({"best_against": ["1A", "1C", "1E", "1F"]}, "best_against"),
    ]:
        with pytest.raises(InputError, match=message):
            load_tournament("euro-2024", **changes)


@pytest.mark.parametrize(
    ("name", "pools"),
    [
        ("euro-2016", "CDE ACD ABF BEF"),
        ("euro-2024", "ADEF DEF ABCD ABC"),
        ("world-cup-2026", "CEFHI EFGIJ BEFIJ ABCDF AEHIJ CDFGH DEIJL EHIJK"),
    ],
)
def test_slot_tables_keep_to_the_groups_in_the_published_schedule(name, pools):
    columns = zip(*load_tournament(name).best_slots, strict=True)
    assert ["".join(sorted(set(column))) for column in columns] == pools.split()


def test_a_shape_needs_a_draw(even_fit):
    assert {"euro-2004-2012", "euro-2016-2024", "world-cup-32", "world-cup-48"} < set(tournament_names())
    with pytest.raises(InputError, match="shape without teams"):
        simulate(even_fit("euro-2012"), "world-cup-32")
