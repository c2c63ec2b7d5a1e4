"""The manners of the `pith` command itself."""

import os
import subprocess
import sys

from pith.cli import app


def test_completion_knows_commands_and_their_options(capsys):
    app(["completion", "bash"], result_action="return_value")
    script = capsys.readouterr().out
    assert all(word in script for word in ("doctor", "sessions", "--ready", "hygiene"))
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)


def test_help_loads_no_heavy_library():
    script = """if True:
        import sys
        from pith.cli import app
        for command in ("up", "health", "setup", "doctor", "status"):
            app([command, "--help"], result_action="return_value")
        sys.exit(" ".join({"pydantic", "sqlalchemy", "aiohttp", "redis"} & set(sys.modules)) or 0)
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command, environment = [sys.executable, "-m", "pith", "config", "list"], os.environ | {"PITH_HOME": str(tmp_path)}
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=environment)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
