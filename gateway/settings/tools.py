"""Settings for the agent's tools."""

from pydantic import Field

from gateway.settings.section import Section


class McpServerSettings(Section):
    command: str | None = None
    """The program to run, for a server on standard input and output."""
    args: tuple[str, ...] = ()
    """Its arguments."""
    env: dict[str, str] = Field(default_factory=dict)
    """Its environment."""
    url: str | None = None
    """The address of a server over HTTP."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Headers sent to that address."""


class ToolSettings(Section):
    """The top-level settings about tools."""

    mcp_servers: dict[str, McpServerSettings] = Field(default_factory=dict)
    """MCP servers by name."""
