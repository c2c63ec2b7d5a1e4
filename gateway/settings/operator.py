"""Settings for where a process answers its operator."""

from typing import Annotated, Literal

from pydantic import Field

from gateway.settings.section import Section


class OperatorSettings(Section):
    host: Literal["127.0.0.1", "0.0.0.0"] = "127.0.0.1"
    """`0.0.0.0` opens health and metrics to the network. The page answers on loopback alone."""
    port: Annotated[int, Field(ge=0, le=65535)] = 7484
    """For the page, health and metrics. If it is taken, or 0, any free port serves, and `pith status` names it."""
