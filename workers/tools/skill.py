"""Loading a skill's instructions or one of its files, and searching for a skill."""

import asyncio
from functools import lru_cache
from itertools import islice

from gateway.domain.problem import Problem
from workers.tools.ranking import Item, Ranking
from workers.tools.skills.format import Skill, body, files_of, line, read_file
from workers.tools.skills.shelf import Skills, named
from workers.tools.tool import Arguments, Result, Scope, Tool

HITS = 5


class Request(Arguments):
    name: str = ""
    file: str = ""
    search: str = ""


async def _run(scope: Scope, request: Request) -> Result:
    return await asyncio.to_thread(_answer, await scope.runtime.toolbox.shelf.current(), request)


def _answer(skills: Skills, request: Request) -> Result:
    if skill := named(skills.enabled, request.name):
        return Result(read_file(skill, request.file) if request.file else _instructions(skill), skill=skill.name)
    if not (request.name or request.search):
        raise Problem("Give a skill's name, or words to search for.")
    enabled = list(skills.enabled.values())
    found = [enabled[place] for place in islice(_ranking(skills).search(request.search or request.name), HITS)]
    lines = "\n".join(line(skill.name, skill.description) for skill in found)
    if request.name:
        raise Problem(
            f"No skill named {request.name[:64]!r} is available." + (f" The closest:\n{lines}" if found else "")
        )
    return Result(lines or "No skill matches.")


def _instructions(skill: Skill) -> str:
    files = files_of(skill)
    return body(skill) + (f"\n\nThis skill's files: {', '.join(files)}" if files else "")


@lru_cache(maxsize=1)
def _ranking(skills: Skills) -> Ranking:
    return Ranking([Item(skill.name, skill.description) for skill in skills.enabled.values()])


TOOL = Tool(
    "skill",
    "Load a skill's instructions by name, or one of its files. Or search for a skill.",
    Request,
    _run,
    priority=3,
)
