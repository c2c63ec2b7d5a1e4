"""What fills a view, part by part."""

from collections import Counter

from workers.context.tokens import IMAGE_TOKENS
from workers.context.view import History

PARTS = ("system", "tools", "skills", "memory", "files", "summary", "history", "tool output")
"""`files` is AGENTS.md and the images in view. `summary` is the head, the summary, the pins and the anchors."""

_PART_OF_SECTION = {"instructions": "files", "skills": "skills", "memory": "memory"}


def breakdown(history: History) -> dict[str, int]:
    """The parts add up to `history.tokens`."""
    cut, sizes = history.cut, Counter[str]()
    sizes["tools"] = cut.prefix.tool_tokens
    for section in cut.prefix.sections:
        sizes[_PART_OF_SECTION.get(section.name, "system")] += section.tokens
    sizes["summary"] = sum(section.tokens for section in cut.record) + (cut.head.tokens if cut.head else 0)
    for entry in history.entries:
        if entry.role == "tool":
            sizes["skills" if entry.skill else "tool output"] += history.cost(entry)
        elif entry.images:
            sizes["files"] += IMAGE_TOKENS * len(history.shown(entry).images)
    sizes["history"] = history.tokens - sizes.total()
    return {part: sizes[part] for part in PARTS}
