"""Options that several commands take."""

from typing import Annotated

from cyclopts import Parameter

Flag = Annotated[bool, Parameter(negative=())]
"""It has no `--no-` twin."""
AsJson = Annotated[Flag, Parameter(name="--json", help="Print JSON.")]
