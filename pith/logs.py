"""One log for Pith and its libraries, on standard error, with no secret in it."""

import logging
import sys

import structlog

from gateway.settings.files import SECRET_NAME
from gateway.settings.schema import Config
from workers.context.redact import REDACTED, redact

_QUIET_LIBRARIES = ("discord", "rq", "sqlalchemy.pool")
"""What they warn of, Pith handles and reports itself."""


class _Redacting(structlog.stdlib.ProcessorFormatter):
    secrets: tuple[str, ...] = ()

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        for secret in self.secrets:
            line = line.replace(secret, REDACTED)
        return redact(line)


def configure(level: int, config: Config) -> None:
    as_json = config.secrets.get("PITH_LOG_FORMAT") == "json"
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("pith"),
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )
    console = structlog.dev.ConsoleRenderer(
        colors=False, pad_event_to=0, pad_level=False, exception_formatter=structlog.dev.plain_traceback
    )
    render: list[structlog.typing.Processor] = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()] if as_json else [console]
    )
    formatter = _Redacting(
        foreign_pre_chain=shared, processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *render]
    )
    formatter.secrets = tuple(
        value for name, value in config.secrets.items() if SECRET_NAME.fullmatch(name) and len(value) > 7
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("pith").setLevel(level)
    for library in _QUIET_LIBRARIES:
        logging.getLogger(library).setLevel(logging.CRITICAL if library == "sqlalchemy.pool" else logging.ERROR)
