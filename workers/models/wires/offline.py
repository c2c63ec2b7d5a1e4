"""A stand-in that needs no network and no key. It is no language model: it only quotes what it is shown."""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Callable

from gateway.domain.prompt import AssistantMessage, Prompt, UserMessage
from workers.context import tokens
from workers.context.prompts import template
from workers.models.protocol import Completion, Description, Overflow, Request, Usage
from workers.models.wires.history import refuse_compaction

WINDOW = 32_768
QUOTES = 3
LINE_TOKENS = 80
DISCLAIMER = "I am the offline stand-in, no language model."

_ADDED = re.compile(r"(?s)<(pith:\w+)[^<>]*>.*?</\1>")
_TAGS = ("<pith:", "</pith:")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}")


class Offline:
    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        refuse_compaction(request)
        completion = await asyncio.to_thread(_complete, request)
        on_text(completion.text)
        return completion

    async def describe(self) -> Description:
        return Description(WINDOW)

    async def close(self) -> None:
        pass


def _complete(request: Request) -> Completion:
    prompt = request.prompt
    size = _size(prompt)
    if size > WINDOW:
        raise Overflow(WINDOW, size)
    if request.cache_key:
        text = tokens.clip(_answer(prompt), request.max_tokens)
    else:
        text = _extract(prompt.messages[-1].text, request.max_tokens // 4)
    return Completion(text, usage=Usage(input=size, output=tokens.count(text)))


def _size(prompt: Prompt) -> int:
    texts = [prompt.system, *(f"{tool.name} {tool.description} {tool.parameters}" for tool in prompt.tools)]
    size = len(prompt.messages) * tokens.MESSAGE_TOKENS
    for message in prompt.messages:
        texts.append(message.text)
        if isinstance(message, AssistantMessage):
            texts += (call.name + call.arguments for call in message.calls)
        elif isinstance(message, UserMessage):
            size += len(message.images) * tokens.IMAGE_TOKENS
    return size + sum(map(tokens.count, texts))


def _lines(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.splitlines()))))


def _words(line: str) -> set[str]:
    return set(_WORD.findall(line.lower()))


def _rarity(lines: list[str]) -> dict[str, float]:
    found_in = Counter(word for line in lines for word in _words(line))
    return {word: math.log((len(lines) + 1) / count) for word, count in found_in.items()}


def _answer(prompt: Prompt) -> str:
    """Excerpts may ride on the newest message, so the request is its last line outside Pith's own blocks."""
    newest = next(message.text for message in reversed(prompt.messages) if isinstance(message, UserMessage))
    asked = "".join(_lines(_ADDED.sub("", newest))[-1:])
    shown = "\n".join(message.text for message in prompt.messages if not isinstance(message, AssistantMessage))
    frames = {line for name in ("record", "recalled") for line in _lines(template(name))}
    lines = [line for line in _lines(shown) if line != asked and line not in frames and not line.startswith(_TAGS)]
    rarity, wanted = _rarity(lines), _words(asked)
    scores = {line: math.fsum(rarity[word] ** 2 for word in _words(line) & wanted) for line in reversed(lines)}
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:QUOTES]
    # An old line may be shown twice: recalled, and among the anchors.
    distinct = {line.rpartition(": ")[2]: line for line in reversed(best) if scores[line] > scores[best[0]] / 2}
    quotes = [f"> {tokens.clip(line, LINE_TOKENS)}" for line in best if line in distinct.values()]
    if not quotes:
        return f"{DISCLAIMER} Nothing that I was shown matches your message."
    return "\n\n".join([f"{DISCLAIMER} Of what I was shown, this matches best:", *quotes])


def _extract(transcript: str, budget: int) -> str:
    """The lines with the rarest words, in their order."""
    lines = _lines(transcript)
    rarity = _rarity(lines)

    def worth(line: str) -> float:
        words = _words(line)
        return math.fsum(rarity[word] for word in words) / math.sqrt(len(words) + 1)

    kept = {}
    for line in sorted(lines, key=worth, reverse=True):
        if budget < 8:
            break
        kept[line] = tokens.clip(line, min(LINE_TOKENS, budget - 1))
        budget -= tokens.count(kept[line]) + 1
    return "\n".join(kept[line] for line in lines if line in kept)
