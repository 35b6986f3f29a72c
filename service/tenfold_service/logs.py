"""One JSON object a line on standard error, from Tenfold and from its libraries."""

import logging
import sys

import structlog


def configure_logs(level: int = logging.INFO) -> None:
    fields: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    as_json = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*fields, as_json],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(as_json, foreign_pre_chain=fields))
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
