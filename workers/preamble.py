"""What should stand in a session's prompt today, and how that differs from what its cut froze."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from gateway.domain.cut import Cut, Prefix, Section, SectionName
from gateway.domain.problem import Problem
from gateway.domain.session import Session
from gateway.domain.text import decoded
from gateway.store import preamble
from workers import pins
from workers.context.prompts import prompt
from workers.context.tokens import MESSAGE_TOKENS, clip, count
from workers.runtime import Runtime

MAX_INSTRUCTION_BYTES = 256 * 1024

_LISTS: tuple[SectionName, ...] = ("skills", "memory", "pins")
"""What is added to these is told at the end of the prompt, and waits for the next cut to enter the prefix."""


@dataclass(frozen=True, slots=True)
class Preamble:
    prefix: Prefix
    pins: Section | None
    skills: frozenset[str]

    @property
    def pin_tokens(self) -> int:
        return self.pins.tokens if self.pins else 0

    def applied_to(self, cut: Cut) -> Cut:
        summary, anchors = cut.section("summary"), cut.section("anchors")
        return replace(cut, prefix=self.prefix, record=tuple(filter(None, (summary, self.pins, anchors))))

    def additions(self, cut: Cut) -> list[tuple[str, str]] | None:
        """Each line that `cut` lacks, with its heading. `None` if it differs in any other way, and cannot stand."""
        today = self.applied_to(cut)
        if today == cut:
            return []
        if _fixed(today) != _fixed(cut):
            return None
        added = []
        for name in _LISTS:
            old, new = (_lines(which.section(name)) for which in (cut, today))
            if not set(old) <= set(new):
                return None
            added += [(new[0], line) for line in new[1:] if line not in old]
        return added


def _fixed(cut: Cut) -> object:
    return cut.prefix.tools, [section for section in cut.prefix.sections if section.name not in _LISTS]


def _lines(section: Section | None) -> list[str]:
    return section.text.split("\n") if section else []


async def preamble_of(runtime: Runtime, session: Session, window: int) -> Preamble:
    async with runtime.db.connect() as connection:
        stored = await preamble.read(connection, session)
    offer = await runtime.toolbox.offer(session, window, stored)
    system = prompt("system") + ("\n" + prompt("shared") if session.address.shared else "")
    own: dict[SectionName, str] = {
        "system": system,
        "instructions": instructions(runtime.config.home),
        "persona": session.chat.preferences.persona,
    }
    sections = (*(_section(name, text, max(window // 8, 400)) for name, text in own.items() if text), *offer.sections)
    return Preamble(Prefix(sections, offer.tools, offer.tool_tokens), pins.section(stored.pins), offer.skills)


@lru_cache(maxsize=256)
def _section(name: SectionName, text: str, most: int) -> Section:
    text = clip(text, most)
    return Section(name, text, count(text) + MESSAGE_TOKENS)


def instructions(home: Path) -> str:
    """The operator's AGENTS.md."""
    path = home / "AGENTS.md"
    try:
        status = path.stat()
    except FileNotFoundError:
        return ""
    if status.st_size > MAX_INSTRUCTION_BYTES:
        raise Problem(f"AGENTS.md is over {MAX_INSTRUCTION_BYTES // 1024} KB: move the bulk to `pith docs add`.")
    return _read(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _read(path: Path, *_version: int) -> str:
    return decoded(path.read_bytes(), path.name).strip()
