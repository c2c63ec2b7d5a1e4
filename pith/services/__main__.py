"""`python -m pith.services` installs the servers' programs now, so that later starts work offline."""

import sys

from gateway.domain.problem import Problem
from pith.services import programs

missing = False
for obtain in (programs.postgres, programs.redis):
    try:
        obtain()
    except Problem as problem:
        print(problem, file=sys.stderr)
        missing = True
sys.exit(missing)
