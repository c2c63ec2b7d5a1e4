"""Settings as they may be shown: with whatever could be a credential masked."""

import re

from pydantic import JsonValue

from gateway.settings.shape import Keys

MASK = "********"

_LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=\?).+")
_PATH = re.compile(r"(://[^/]+/).+")
_NAMES_A_SECRET = re.compile(r"key|token|secret|pass|auth|header|^-[eH]$", re.IGNORECASE)


def masked(value: JsonValue, keys: Keys = ()) -> JsonValue:
    match keys, value:
        case _, dict():
            return {key: masked(inner, (*keys, key)) for key, inner in value.items()}
        case (*_, "env" | "headers", _), str():
            return MASK
        case ("mcp_servers", _, "url"), str():  # Hosted servers often put the key in the path.
            return _PATH.sub(rf"\1{MASK}", _LOGIN_OR_QUERY.sub(MASK, value))
        case ("mcp_servers", _, "args"), list():
            words = [str(word) for word in value]
            return [_argument(before, word) for before, word in zip(["", *words], words, strict=False)]
        case _, str() if "://" in value:
            return _LOGIN_OR_QUERY.sub(MASK, value)
    return value


def _argument(before: str, word: str) -> str:
    if before.startswith("-") and "=" not in before and _NAMES_A_SECRET.search(before):
        return MASK
    name, equals, _ = word.partition("=")
    if equals and "://" not in name and _NAMES_A_SECRET.search(name):
        return f"{name}={MASK}"
    return _LOGIN_OR_QUERY.sub(MASK, word)
