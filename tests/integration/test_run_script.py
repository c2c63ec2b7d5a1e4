"""./run, with the real venv and pip, in front of a project that is small enough to install offline."""

import json
import os
import shutil
import subprocess
from pathlib import Path

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'

BACKEND = r"""
import os, zipfile

def build_editable(folder, *args, **kwargs):
    name, info = "pith-1-py3-none-any.whl", "pith-1.dist-info"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("pith.pth", os.getcwd())
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: pith\nVersion: 1\nProvides-Extra: dev\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\npith = pith:main\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""

COMMAND = """
import json, os, sys

def main():
    print(json.dumps([os.getpid(), os.getcwd(), sys.argv[1:]]))
"""


def test_the_first_run_installs_and_later_ones_only_become_pith(tmp_path):
    root = tmp_path / "my pith"
    (root / "pith").mkdir(parents=True)
    shutil.copy(Path(__file__).parents[2] / "run", root)
    for name, text in {
        "pyproject.toml": PYPROJECT,
        "backend.py": BACKEND,
        "requirements.lock": "",
        "pith/__init__.py": COMMAND,
        "pith/services.py": "print('Installing the servers')",
    }.items():
        (root / name).write_text(text)

    def start(*words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        offline = os.environ | {"PIP_NO_INDEX": "1"}
        return subprocess.Popen([root / "run", *words], cwd=tmp_path, env=offline, text=True, **pipes)

    def progress_of(process):
        output, progress = process.communicate()
        assert json.loads(output) == [process.pid, str(tmp_path), process.args[1:]], progress
        return progress

    together = [start("--version"), start("config", "two words")]
    assert "".join(map(progress_of, together)).count("Installing the servers") == 1
    assert progress_of(start()) == ""

    (root / "requirements.lock").write_text("no-such-library==1\n")
    failed = start()
    assert "could not be installed" in failed.communicate()[1]
    assert failed.returncode == 1

    (root / "requirements.lock").write_text("# mended\n")
    progress = progress_of(start())
    assert "Installing Pith" in progress
    assert "Creating" not in progress
