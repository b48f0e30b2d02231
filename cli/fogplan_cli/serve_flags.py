"""The flags of `fogplan serve`: one for each field of the three services' settings."""

from enum import StrEnum
from inspect import Parameter, Signature
from typing import Annotated, Any, TypeVar

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from fogplan_cli.serve_layout import serve_all, serve_one
from fogplan_core.errors import InvalidInput
from fogplan_monitor.service.settings import MonitorSettings
from fogplan_planner.service.settings import PlannerSettings
from fogplan_ranker.service.settings import RankerSettings
from fogplan_serving.settings import Settings

Kind = TypeVar("Kind", bound=Settings)


class Name(StrEnum):
    PLANNER = "planner"
    RANKER = "ranker"
    MONITOR = "monitor"


_KINDS = {kind.name: kind for kind in (PlannerSettings, RankerSettings, MonitorSettings)}
_Service = Annotated[
    Name | None, typer.Argument(help="One service; all three by default.", case_sensitive=False)
]


def command(help: str | None) -> typer.Typer:
    def serve(service: Name | None, **flags: Any) -> None:
        given = {name: value for name, value in flags.items() if value is not None}
        if service:
            serve_one(_read(_KINDS[service], given))
        else:
            serve_all(*(_read(kind, given) for kind in _KINDS.values()))

    fields: dict[str, FieldInfo] = {}
    for kind in (Settings, *_KINDS.values()):
        fields |= {name: field for name, field in kind.model_fields.items() if name not in fields}
    parameters = {"service": _Service} | {name: _option(name, field) for name, field in fields.items()}
    serve.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=t)
            for name, t in parameters.items()
        ]
    )
    serve.__annotations__ = parameters
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command(help=help, epilog="Each flag is also a variable: --max-in-flight is FOGPLAN_MAX_IN_FLIGHT.")(
        serve
    )
    return app


def _flag(name: object) -> str:
    return f"--{name}".replace("_", "-")


def _option(name: str, field: FieldInfo) -> Any:
    """The typer option for a settings field. It passes text on; the settings class converts and checks it."""
    if field.annotation is bool:
        return Annotated[bool | None, typer.Option(_flag(name), help=field.description)]
    default = "" if field.is_required() or field.default is None else f"  [default: {field.default}]"
    return Annotated[
        str | None, typer.Option(_flag(name), help=f"{field.description}{default}", metavar="VALUE")
    ]


def _read(kind: type[Kind], given: dict[str, Any]) -> Kind:
    try:
        return kind(**given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidInput(_flag(problem["loc"][0]), f"{problem['msg']}, not {problem['input']!r}") from None
