"""A server's settings with their secrets filled in, and the way to keep those secrets out of what it says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from gateway.domain.problem import Problem
from gateway.settings import files
from gateway.settings.tools import McpServerSettings
from workers.context.redact import REDACTED

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SHORTEST_SECRET = 8
_PATH = re.compile(r"/[\w./:-]*/[\w./:-]*")


@dataclass(frozen=True)
class Endpoint:
    name: str
    settings: McpServerSettings = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, name: str, settings: McpServerSettings, variables: Mapping[str, str]) -> Self:
        used: set[str] = set()

        def value_of(variable: re.Match[str]) -> str:
            if (value := variables.get(variable[1]) or variables.get(files.variable(variable[1]))) is None:
                raise Problem(f"mcp_servers.{name} uses {variable[0]}, which is set neither in .env nor outside it.")
            used.add(value)
            return value

        filled = {
            "url": settings.url and _VARIABLE.sub(value_of, settings.url),
            "env": {key: _VARIABLE.sub(value_of, value) for key, value in settings.env.items()},
            "headers": {key: _VARIABLE.sub(value_of, value) for key, value in settings.headers.items()},
        }
        # Hiding the value of ${PORT} or ${HOME} would garble results.
        secrets = (value for value in used if len(value) >= _SHORTEST_SECRET and not _PATH.fullmatch(value))
        return cls(name, settings.model_copy(update=filled), tuple(sorted(secrets, key=len, reverse=True)))

    def scrub(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, REDACTED)
        return text
