"""The part of the prompt that says which skills exist."""

from collections.abc import Sequence

from gateway.domain.cut import Section
from workers.context.tokens import count, fitting
from workers.tools.skills.format import Skill, line

INDEX_TOKENS = 1000
WINDOW_SHARE = 24

DESCRIBED = "Skills (when one fits the request, load it with the skill tool first):"
NAMED = "Skills (there may be more; search or load them with the skill tool before work that one may cover):"


def index_of(skills: Sequence[Skill], window: int) -> Section:
    """Names and descriptions. Past the budget, as many names as fit: the rest is found by search."""
    budget = min(INDEX_TOKENS, window // WINDOW_SHARE)
    if count(DESCRIBED) + sum(skill.line_tokens for skill in skills) <= budget:
        text = "\n".join((DESCRIBED, *(line(skill.name, skill.description) for skill in skills)))
    else:
        names = "".join(f"\n- {skill.name}" for skill in skills) + "\n"
        text = NAMED + names[: fitting(names, budget - count(NAMED))].rpartition("\n")[0]
    return Section("skills", text, count(text))
