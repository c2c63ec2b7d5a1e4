"""The account that Postgres runs under. It refuses to be root, so root lends it another."""

import os
import pwd
import re
import shutil
from contextlib import suppress
from pathlib import Path

from gateway.domain.problem import Problem

_CAP_DAC_READ_SEARCH = 1 << 2


def unprivileged() -> list[str]:
    """What to put before a command so that it does not run as root.

    The command keeps one capability, to reach its data and its own program through folders that
    only root may enter. Docker withholds the narrow one by default, and grants the wider.
    """
    if os.geteuid() != 0:
        return []
    setpriv = shutil.which("setpriv") or shutil.which("setpriv", path=os.defpath)
    if setpriv is None:
        raise Problem("Postgres will not run as root: run Pith as an ordinary user, or install setpriv.")
    account = _lent_account()
    capability = "+dac_read_search" if _capabilities() & _CAP_DAC_READ_SEARCH else "+dac_override"
    return [
        setpriv,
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
    if os.geteuid() != 0:
        return
    account = _lent_account()
    if folder.stat().st_uid != account.pw_uid:
        for path in [*folder.rglob("*"), folder]:  # The folder last, as the sign that all is done.
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def _lent_account() -> pwd.struct_passwd:
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise Problem("Postgres will not run as root: run Pith as an ordinary user, or add one named postgres.")


def _capabilities() -> int:
    effective = re.findall(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())
    return int(effective[0], 16)
