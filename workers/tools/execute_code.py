"""Many steps in one call: only what the script prints enters the conversation."""

from workers.tools.tool import Arguments, Result, Scope, Tool


class Program(Arguments):
    code: str


async def _run(scope: Scope, program: Program) -> Result:
    from workers.tools.sandbox.script import Script

    async with scope.runtime.toolbox.script_slots[scope.delegated]:
        return await Script(scope).run(program.code)


TOOL = Tool(
    "execute_code",
    "Run sandboxed Python (basic stdlib, no network). open() and pathlib see this chat's files. Other tools are "
    "plain functions that return text, e.g. web_fetch(url=...). Only printed output returns, so use it for batches.",
    Program,
    _run,
    read_only=False,
    priority=6,
)
