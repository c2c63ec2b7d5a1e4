"""`pith` with no command, which sets it up or shows the demo until it has a model."""

import sys

from gateway.domain.platform import TOKEN_VARIABLES
from pith.cli.serve import up

NEXT_STEP = """\
Next, run `{pith} setup` in a terminal. Or give Pith a model and a bot yourself, then run it again:

    {pith} config set model.provider openai      # or anthropic, gemini, openrouter, ollama, ...
    {pith} config set model.name {model}
    {pith} config set OPENAI_API_KEY             # asks for the key
    {pith} config set {token:<26} # or {others}; with none, try `{pith} chat`
"""


def up_or_demo() -> None:
    from gateway.settings.files import default_home, load
    from pith.cli.demo import demo
    from pith.cli.setup import setup
    from pith.dialogue import confirm
    from pith.setup.providers import USUAL_MODELS

    model = load(default_home()).settings.model
    if model.name or model.provider == "offline":
        return up()
    if (
        sys.stdin.isatty()
        and sys.stdout.isatty()
        and confirm("Pith has no model yet. Set it up now? (No shows a demo.)")
    ):
        return setup()
    demo()
    token, *others = TOKEN_VARIABLES
    print("\n" + NEXT_STEP.format(pith=command(), model=USUAL_MODELS["openai"], token=token, others=", ".join(others)))
    return None


def command() -> str:
    """How this operator starts Pith."""
    return "./run" if ".venv" in sys.prefix else "pith"
