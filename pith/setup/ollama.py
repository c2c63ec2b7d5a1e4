"""Noticing an Ollama where its own client would look for it."""

import os
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from urllib.parse import urlsplit

from pydantic import BaseModel


class _Model(BaseModel):
    id: str


class _Listing(BaseModel):
    data: list[_Model] | None
    """Null until a model has been pulled."""


@dataclass(frozen=True, slots=True)
class Ollama:
    url: str
    models: tuple[str, ...]


def address(host: str) -> str:
    """OLLAMA_HOST may leave out the scheme, the host or the port, and may name every interface."""
    parts = urlsplit(host if "://" in host else f"//{host}")
    name = "127.0.0.1" if parts.hostname in (None, "0.0.0.0", "::") else str(parts.hostname)
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme, 11434)
    return f"{parts.scheme or 'http'}://{f'[{name}]' if ':' in name else name}:{port}{parts.path.rstrip('/')}/v1"


def find() -> Ollama | None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError, ValueError, HTTPException):
        url = address(os.environ.get("OLLAMA_HOST", "").strip())
        with direct.open(f"{url}/models", timeout=2) as answer:
            listed = _Listing.model_validate_json(answer.read(1 << 20)).data or ()
        return Ollama(url, tuple(model.id for model in listed if model.id.isprintable() and "embed" not in model.id))
    return None
