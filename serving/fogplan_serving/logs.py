"""Structured logging: one JSON object per line, on standard error."""

import logging
import os
import sys

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, WrappedLogger

from fogplan_core.jit.notice import LOGGER as COMPILER_LOGGER
from fogplan_serving.status import request_id

log: FilteringBoundLogger = structlog.get_logger()


class _CompilingEvent(logging.Handler):
    """Logs the compiler's notice as JSON, like every other line."""

    def emit(self, record: logging.LogRecord) -> None:
        log.info("compiling", detail=record.getMessage())


def start_logging(service: str, level: str) -> None:
    def add_origin(logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
        event = {"service": service, "pid": os.getpid(), **event}
        if identity := request_id.get():
            event["request_id"] = identity
        return event

    structlog.configure(
        processors=[
            add_origin,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    COMPILER_LOGGER.handlers, COMPILER_LOGGER.propagate = [_CompilingEvent()], False
