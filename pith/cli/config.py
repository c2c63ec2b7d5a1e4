"""`pith config`: show and change the settings."""

from typing import Annotated

from cyclopts import App, Parameter

from pith.cli.options import AsJson

app = App(name="config", help="Show and change the settings.")


@app.command
def get(key: str, /, *, as_json: AsJson = False) -> None:
    """Show a setting, or its default. Secrets are masked.

    Parameters
    ----------
    key
        A dotted name, such as compression.threshold.
    """
    from pith import configuring

    configuring.get(key, as_json=as_json)


@app.command(name="set")
def change(key: str, value: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None, /) -> None:
    """Change a setting in config.yaml, or a secret in .env.

    Parameters
    ----------
    key
        A dotted name, such as compression.threshold, or a secret's name, such as OPENAI_API_KEY.
    value
        Left out, it is asked for, which keeps a secret out of the shell's history.
    """
    from pith import configuring

    configuring.change(key, value)


@app.command
def unset(key: str, /) -> None:
    """Take a setting out of config.yaml, so that its default holds again.

    Parameters
    ----------
    key
        A dotted name, such as compression.threshold or mcp_servers.files.
    """
    from pith import configuring

    configuring.unset(key)


@app.command(name="list")
def list_all(*, as_json: AsJson = False) -> None:
    """Show every setting, and which secrets are set."""
    from pith import configuring

    configuring.list_all(as_json=as_json)
