"""Settings for the agent's tools."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from gateway.settings.section import Section

ToolSearch = Literal["auto", "on", "off"]


class McpServerSettings(Section):
    command: str | None = None
    """The program to run, for a server on standard input and output."""
    args: tuple[str, ...] = ()
    """Its arguments."""
    env: dict[str, str] = Field(default_factory=dict)
    """Its environment. `${NAME}` stands for a variable of .env or of Pith's own environment."""
    url: str | None = None
    """The address of a server over HTTP. It may hold `${NAME}`."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Headers sent to that address. Their values may hold `${NAME}`."""
    timeout: PositiveFloat = 120
    """Seconds that one call may take."""
    chats: tuple[str, ...] = ()
    """Ids of the chats in which anyone may use it. Otherwise only admins may, in private."""
    read_only: tuple[str, ...] = ()
    """Tools that change nothing, besides those that the server marks so. They need no confirmation."""

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either a command or a url")
        if self.command and self.headers:
            raise ValueError("should have headers only with a url")
        if self.url and (self.args or self.env):
            raise ValueError("should have args and env only with a command")
        if self.url and not self.url.lower().startswith(("http://", "https://", "${")):
            raise ValueError("needs a url that starts with http:// or https://")
        return self


class ToolSettings(Section):
    """The top-level settings about tools."""

    tool_search: ToolSearch = "auto"
    """Whether MCP tools are found by search instead of standing in the prompt. `auto`: once they are many."""
    mcp_servers: dict[str, McpServerSettings] = Field(default_factory=dict)
    """MCP servers by name."""

    @field_validator("tool_search", mode="before")
    @classmethod
    def _switch(cls, value: object) -> object:
        """Every other switch in the file is `true` or `false`, so people write those here too."""
        return {"true": "on", "false": "off"}.get(str(value).lower(), value)
