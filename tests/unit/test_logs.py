"""What the log leaves out."""

import subprocess
import sys

PROGRAM = """
import logging, sys
from pathlib import Path
from gateway.settings.files import load
from pith import logs
logs.configure(logging.INFO, load(Path(sys.argv[1])))
logging.warning(sys.argv[2])
"""


def test_the_value_of_every_secret_is_masked(tmp_path):
    names = ("A_KEY", "B_TOKEN", "C_SECRET", "D_PASSWORD", "EPASSWORD", "COLOUR")
    values = {name: f"madeupvalue{number}" for number, name in enumerate(names)}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in values.items()))
    command = [sys.executable, "-c", PROGRAM, tmp_path, " ".join(values.values())]
    logged = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [name for name, value in values.items() if value in logged] == ["COLOUR"]
