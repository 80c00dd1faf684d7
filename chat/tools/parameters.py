"""A function's parameters: as a JSON Schema for the model, and as a check of what it sends."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from chat.agent.files import File
from chat.tools.context import ToolContext

# A model may well write a postcode or an order number without quotes.
CONFIG = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
REFUSED = "x-refused"


class Parameters:
    def __init__(self, function: Callable[..., Any], descriptions: Mapping[str, str]) -> None:
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        self.context_names: list[str] = []
        self.needs_context = False
        for name, parameter in inspect.signature(function).parameters.items():
            _check(parameter, function.__name__)
            hint = hints[name]
            hint = get_args(hint)[0] if get_origin(hint) is Annotated else hint
            if hint in (ToolContext, ToolContext | None):
                self.context_names.append(name)
                self.needs_context |= hint is ToolContext
                continue
            # The prefix lets a parameter be called `json` or `schema`, which BaseModel has taken.
            fields[f"arg_{name}"] = _field(parameter, hints[name], descriptions.get(name))
        self._model: type[BaseModel] = create_model(function.__name__, __config__=CONFIG, **fields)

    def json_schema(self) -> dict[str, Any]:
        schema = self._model.model_json_schema(schema_generator=_ToolSchemaGenerator)
        refused = {definition.get(REFUSED) for definition in schema.get("$defs", {}).values()}
        if ToolContext.__name__ in refused:
            raise TypeError(
                f"The tool {self._model.__name__} has a ToolContext inside another type, where "
                "the model would fill it in. Give it a parameter of its own."
            )
        if File.__name__ in refused:
            raise TypeError(
                f"The tool {self._model.__name__} takes a File, whose bytes the model would have "
                "to write. Take its name as a str, and find it in a ToolContext's `context.files`."
            )
        for definition in (schema, *schema.get("$defs", {}).values()):
            definition.pop("title", None)
        return schema

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return keyword arguments for the function, or raise pydantic's `ValidationError`."""
        try:
            values = self._model.model_validate(arguments)
        except ValidationError as error:
            values = self._model.model_validate(_unquote_refused(arguments, error))
        return {field.removeprefix("arg_"): value for field, value in values}


class _ToolSchemaGenerator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        """Titles repeat the names, and would cost tokens in every request."""
        return False

    def dataclass_schema(self, schema: Any) -> dict[str, Any]:
        """These two are only marked, to be refused where the tool's name is known."""
        if (cls := schema["cls"]) in (File, ToolContext):
            return {REFUSED: cls.__name__}
        return super().dataclass_schema(schema)


def _check(parameter: inspect.Parameter, tool_name: str) -> None:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(
            f"A model passes each argument by name, so the tool {tool_name} cannot take "
            f"`{parameter}`, which is {parameter.kind.description}. Make it an ordinary parameter."
        )
    if parameter.annotation is parameter.empty:
        raise TypeError(
            f"The parameter `{parameter.name}` of the tool {tool_name} needs a type annotation."
        )


def _field(parameter: inspect.Parameter, hint: Any, description: str | None) -> tuple[Any, Any]:
    annotation: Any = Annotated[hint, Field(alias=parameter.name)]
    if description:
        annotation = Annotated[annotation, Field(description=description)]
    return annotation, ... if parameter.default is parameter.empty else parameter.default


def _unquote_refused(arguments: Mapping[str, Any], error: ValidationError) -> dict[str, Any]:
    """Models often send a list or an object as a string of JSON. Decode those that were refused."""
    repaired = dict(arguments)
    refused = {detail["loc"][0] for detail in error.errors() if detail["loc"]}
    for name, value in arguments.items():
        if name in refused and isinstance(value, str):
            with suppress(ValueError):
                repaired[name] = json.loads(value)
    return repaired
