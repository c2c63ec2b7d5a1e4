"""`pith skills`: see, add and switch the skills. Running workers follow from their next turn."""

import os
from pathlib import Path

from cyclopts import App

from gateway.domain.problem import Problem
from gateway.platforms.terminal.text import inert
from pith.cli.options import AsJson

app = App(name="skills", help="See, add, enable and disable skills.")


@app.command(name="list")
def list_all(*, as_json: AsJson = False) -> None:
    """Show each skill and its cost in tokens: its line in every prompt, and its instructions once loaded."""
    from pith.printing import one_line, print_json, print_problems, print_table
    from workers.context.tokens import count
    from workers.tools.skills.format import body
    from workers.tools.skills.shelf import scan

    skills = scan(_root())
    rows = [
        (name, name in skills.enabled, skill.line_tokens, count(body(skill)), skill.description)
        for name, skill in skills.installed.items()
    ]
    if as_json:
        keys = ("name", "enabled", "prompt_tokens", "loaded_tokens", "description")
        print_json([dict(zip(keys, row, strict=True)) for row in rows])
    elif rows:
        cells = (
            (name, "enabled" if enabled else "disabled", f"{line:,}", f"{loaded:,}", one_line(description, 100))
            for name, enabled, line, loaded, description in rows
        )
        print_table(("Skill", "State", "In prompt", "Loaded", "Description"), cells, numbers=("In prompt", "Loaded"))
    else:
        print(f"There are no skills in {_root()}. Add one with `pith skills add FOLDER`.")
    print_problems(skills.problems)


@app.command
def enable(name: str, /) -> None:
    """Offer a skill to the model again."""
    _switch(name, on=True)


@app.command
def disable(name: str, /) -> None:
    """Withdraw a skill, from running conversations too."""
    _switch(name, on=False)


@app.command
def add(path: Path, /) -> None:
    """Copy skills into PITH_HOME/skills.

    Parameters
    ----------
    path
        A skill's folder, its SKILL.md, or a folder of skills.
    """
    from workers.context.tokens import count
    from workers.tools.skills.format import SKILL_FILE, body, load, source_in
    from workers.tools.skills.shelf import install, named, scan

    folder = path.parent if path.name.lower() == SKILL_FILE.lower() else path
    if not (path.exists() and folder.is_dir()):
        raise Problem(f"{path} is neither a folder nor a {SKILL_FILE}.")
    if os.access(folder, os.R_OK) and (source := source_in(folder.resolve())):
        skills, problems = [load(source)], []
    else:
        found = scan(folder.resolve())
        skills, problems = list(found.installed.values()), list(found.problems)
    if not (skills or problems):
        raise Problem(f"There is no {SKILL_FILE} in {path}.")
    installed = scan(_root()).installed
    for skill in skills:
        try:
            if present := named(installed, skill.name):
                raise Problem(f"{skill.name} is installed already. Delete {present.folder} first to replace it.")
            install(_root(), skill)
        except OSError as error:
            problems.append(f"{skill.name} cannot be copied to {_root()}: {error.strerror or error}.")
        except Problem as problem:
            problems.append(str(problem))
        else:
            print(
                f"Added {skill.name}: {skill.line_tokens:,} tokens in the prompt, {count(body(skill)):,} once loaded."
            )
    if problems:
        raise Problem(inert("\n".join(problems)))


def _switch(name: str, *, on: bool) -> None:
    from workers.tools.skills.shelf import switch

    try:
        skill = switch(_root(), name, on=on)
    except OSError as error:
        raise Problem(f"Pith cannot write to {_root()}: {error.strerror}.") from None
    print(f"{skill.name} is {'enabled' if on else 'disabled'}. Its line in the prompt is {skill.line_tokens:,} tokens.")


def _root() -> Path:
    from gateway.settings.files import default_home

    return default_home() / "skills"
