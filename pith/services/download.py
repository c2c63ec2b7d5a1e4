"""The script that fetches one conda package, with all that it needs: download.py SPEC PREFIX."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def download(spec: str, prefix: Path) -> None:
    channel = os.environ.get("PITH_CONDA_CHANNEL") or "conda-forge"
    prefix.mkdir()
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        cache = Path(scratch)
        records = await solve(
            [channel], [spec], gateway=Gateway(cache_dir=cache), virtual_packages=VirtualPackage.detect()
        )
        await install(records, prefix, cache_dir=cache, show_progress=False, execute_link_scripts=False)


if __name__ == "__main__":
    asyncio.run(download(sys.argv[1], Path(sys.argv[2])))
