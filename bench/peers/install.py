"""All that needs a network: the peers, each in an environment of its own, and Pith's two servers."""

import os
import subprocess
import sys
from pathlib import Path

import platformdirs

from gateway.domain.problem import Problem
from pith.services import programs

CACHE = platformdirs.user_cache_path("pith-bench")
VERSIONS = {"hermes": "0.19.0", "nanobot": "0.5.0"}
_PACKAGES = {
    "hermes": [f"hermes-agent[messaging,mcp]=={VERSIONS['hermes']}"],
    "nanobot": [
        f"nanobot-ai=={VERSIONS['nanobot']}",
        "python-telegram-bot[socks,webhooks]>=22.6,<23",
        "python-socks[asyncio]<3",
    ],
}


def install(system: str) -> str:
    """Returns the PATH that the system runs with."""
    if system == "pith":
        folders = [programs.postgres().parent, programs.redis().parent]
    else:
        folders = [_environment(system) / "bin"]
    return os.pathsep.join([*map(str, folders), os.defpath])


def _environment(peer: str) -> Path:
    folder = CACHE / f"{peer}-{VERSIONS[peer]}"
    if not (whole := folder / ".installed").exists():
        print(f"Installing {peer} {VERSIONS[peer]} into {folder}", flush=True)
        try:
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            subprocess.run([folder / "bin/pip", "install", "--quiet", *_PACKAGES[peer]], check=True)
        except subprocess.CalledProcessError:
            raise Problem(f"{peer} could not be installed: see the error above.") from None
        whole.touch()
    return folder
