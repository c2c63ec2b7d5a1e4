"""Skills: their index, loading them, and `pith skills`."""

import json
import shutil

import pytest

from gateway.domain.problem import Problem
from pith.cli import skills as cli
from tests.toolkit import write_skill
from workers.tools.skills.format import body
from workers.tools.skills.shelf import scan

LONG = "Wind the marmalade clockwise. " * 400


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PITH_HOME", str(tmp_path))
    return tmp_path


async def test_only_name_and_description_stand_in_the_prompt(ada, home):
    write_skill(home, "jam", "Make jam.", LONG)
    write_skill(home, "bread", "Bake bread.", folder="kitchen/baking/loaf")
    assert (await ada.section("skills")).split("\n")[1:] == ["- bread: Bake bread.", "- jam: Make jam."]
    assert (await ada.offer()).skills == {"bread", "jam"}


async def test_a_skill_asked_for_again_comes_in_full_whatever_became_of_it_before(ada, home):
    write_skill(home, "jam", body=LONG)
    for name in ("jam", "jam", " JAM"):
        result = await ada.call("skill", name=name)
        assert (result.text, result.skill) == (LONG.strip(), "jam")


async def test_its_files_load_on_demand_and_no_path_leaves_its_folder(ada, home):
    folder = write_skill(home, "jam")
    (folder / "notes").mkdir()
    (folder / "notes" / "plum.md").write_text("Less sugar.")
    (folder / "photo.png").write_bytes(b"\x89PNG\xff")
    for secret in (home / "private.txt", folder / ".env"):
        secret.write_text("hidden")
    (folder / "link").symlink_to(home / "private.txt")
    assert "notes/plum.md" in await ada.text("skill", name="jam")
    result = await ada.call("skill", name="jam", file="notes/plum.md")
    assert (result.text, result.skill) == ("Less sugar.", "jam")
    for path in ("../../private.txt", str(home / "private.txt"), "link", ".env", "notes", "a\0b", "x" * 5000):
        assert "has no file" in await ada.failure("skill", name="jam", file=path)
    assert (await ada.failure("skill", name="jam", file="photo.png")).startswith("photo.png is not UTF-8")


async def test_a_running_worker_follows_each_change_from_its_next_turn(ada, home):
    folder = write_skill(home, "jam", "Make jam.")
    before = await ada.offer()
    cli.disable("Jam")
    assert ((await ada.offer()).skills, await ada.section("skills")) == (frozenset(), None)
    assert "No skill named 'jam'" in await ada.failure("skill", name="jam")
    cli.enable("jam")
    assert await ada.offer() == before
    write_skill(home, "jam", "Make marmalade.")
    assert "marmalade" in await ada.section("skills")
    shutil.rmtree(folder)
    assert (await ada.offer()).skills == frozenset()


async def test_past_the_budget_skills_are_named_and_found_by_search(ada, home):
    for n in range(100):
        write_skill(home, f"routine-{n}", f"Carry out office routine {n} in the way that the handbook lays down.")
    write_skill(home, "sourdough", "Bake bread with a starter.")
    assert (await ada.section("skills")).split("\n")[-2:] == ["- routine-99", "- sourdough"]
    assert (await ada.offer(8192)).sections[0].tokens <= 8192 // 24
    assert await ada.text("skill", search="baking a loaf of bread") == "- sourdough: Bake bread with a starter."


async def test_a_script_cannot_carry_a_skills_text_past_its_tag(ada, home):
    write_skill(home, "jam", body=LONG)
    for code in ("print(skill(name='jam'))", "print(use_tool('skill', {'name': 'jam'}))"):
        said = await ada.failure("execute_code", code=code)
        assert "cannot be used in a script" in said
        assert "marmalade" not in said


CLEAN = "---\nname: jam\ndescription: Make jam. Use when: fruit is ripe, #1 first.\nlicense: MIT\n---\nBoil.\nStir.\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\xa0").encode(),
        f"\n\n{CLEAN}".replace("---\n", "--- \n").encode(),
        CLEAN.replace("name: jam\n", "").encode(),
        CLEAN.replace("name:", "Name:").replace("description:", "Description:").encode(),
        CLEAN.replace("description: Make jam. ", "description: >\n  Make jam.\n  ").encode(),
        CLEAN.replace("Make jam. ", "Make jam.\n  ").encode(),
        CLEAN.replace("Make", '"Make').replace("first.", 'first."').encode(),
        CLEAN.replace("license: MIT", "metadata:\n  description: other\nallowed-tools: [Read]").encode(),
        CLEAN.replace("license: MIT", "argument-hint: [fruit] [kilos]").encode(),
    ],
    ids=range(12),
)
def test_a_skill_reads_the_same_however_it_was_saved(home, data):
    (home / "jam").mkdir()
    (home / "jam" / "skill.md").write_bytes(data)
    [skill] = scan(home).installed.values()
    assert (skill.name, skill.description) == ("jam", "Make jam. Use when: fruit is ripe, #1 first.")
    assert body(skill) == "Boil.\nStir."


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("Just words.", "should start with"),
        ("---\nname: bad\n---\nText.", "needs a description"),
        ("---\nname: ../up\ndescription: x\n---\n", "the name should be"),
        ("---\nname: 'open\ndescription: x\n---\n", "not valid YAML"),
        ("---\nname: jam\ndescription: x\n---\n", "same name"),
        ("---\nname: big\ndescription: x\n---\n" + "x" * 300_000, "larger than"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_skill_is_left_out_with_its_reason(home, capsys, text, says):
    write_skill(home, "jam", "Make jam.", LONG)
    (write_skill(home, "other") / "SKILL.md").write_text(text)
    cli.list_all(as_json=True)
    out, err = capsys.readouterr()
    [jam] = json.loads(out)
    assert (jam["name"], jam["enabled"]) == ("jam", True)
    assert jam["prompt_tokens"] < 10 < 2000 < jam["loaded_tokens"]
    assert says in err


def test_a_stray_skill_file_at_the_top_hides_no_other(home):
    write_skill(home, "jam")
    write_skill(home, "stray", folder=".")
    found = scan(home / "skills")
    assert list(found.enabled) == ["jam"]
    assert found.problems[0].endswith("SKILL.md needs a folder of its own.")


def test_add_copies_a_folder_of_skills_and_replaces_none(home, tmp_path_factory, capsys):
    download = tmp_path_factory.mktemp("download")
    (write_skill(download, "jam", "[bold]Make\u202e jam.") / "plum.md").write_text("Less sugar.")
    write_skill(download, "bread")
    cli.add(download / "skills" / "jam" / "SKILL.md")
    assert (home / "skills" / "jam" / "plum.md").read_text() == "Less sugar."
    with pytest.raises(Problem, match="jam is installed already"):
        cli.add(download)
    assert list(scan(home / "skills").enabled) == ["bread", "jam"]
    cli.list_all()
    assert "[bold]Make\ufffd" in capsys.readouterr().out
    with pytest.raises(Problem, match="No skill is named"):
        cli.disable("../jam")
