"""The account that Postgres runs under. It refuses to be root, so root lends it another."""

import os
import pwd
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from gateway.domain.problem import Problem

_CAP_DAC_READ_SEARCH = 1 << 2
_CAPS_TO_LEND = sum(1 << bit for bit in (0, 1, 3, 5, 6, 7, 8))  # chown, dac_override, fowner, kill, set{gid,uid,pcap}


def unprivileged() -> list[str]:
    """What to put before a command so that it does not run as root."""
    if os.geteuid() != 0:
        return []
    account = _lent_account()
    if account is None:
        # Root in name only, as in a rootless container. In a user namespace of its own it is nobody.
        return [_tool("unshare"), "--user"]
    # One capability stays, to reach the data and the program through folders that only root may enter.
    # Docker withholds the narrow one by default, and grants the wider.
    capability = "+dac_read_search" if _capabilities() & _CAP_DAC_READ_SEARCH else "+dac_override"
    return [
        _tool("setpriv"),
        f"--reuid={account.pw_uid}",
        f"--regid={account.pw_gid}",
        "--clear-groups",
        "--no-new-privs",
        "--securebits=+no_setuid_fixup",  # Or access(2), which Postgres uses, would ignore the capability.
        f"--inh-caps={capability}",
        f"--ambient-caps={capability}",
    ]


def hand_over(folder: Path) -> None:
    """Give a folder to the lent account, which is needed again after root has copied or restored it."""
    account = _lent_account()
    if account and folder.stat().st_uid != account.pw_uid:
        for path in [*folder.rglob("*"), folder]:  # The folder last, as the sign that all is done.
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def _lent_account() -> pwd.struct_passwd | None:
    if os.geteuid() != 0 or sys.platform != "linux" or _capabilities() & _CAPS_TO_LEND != _CAPS_TO_LEND:
        return None
    ranges = [[int(word) for word in line.split()] for line in Path("/proc/self/uid_map").read_text().splitlines()]
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            account = pwd.getpwnam(name)
            if any(first <= account.pw_uid < first + count for first, _, count in ranges):
                return account
    return None


def _capabilities() -> int:
    [effective] = re.findall(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())
    return int(effective, 16)


def _tool(name: str) -> str:
    if path := shutil.which(name) or shutil.which(name, path=os.defpath):
        return path
    raise Problem(f"Postgres will not run as root: run Pith as an ordinary user, or install util-linux's {name}.")
