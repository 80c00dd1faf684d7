"""A caller's pydantic model: as a schema for the model, and as a check of its answer."""

import json
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from chat.agent.argument_names import with_real_names
from chat.agent.output import TOOL_NAME, json_in, output_tool
from chat.providers.schemas import DEFINITIONS


class Invalid(Exception):
    def __init__(self, problems: list[str]) -> None:
        self.problems = problems


def schema_of(model: object) -> dict[str, Any]:
    if not (isinstance(model, type) and issubclass(model, BaseModel)) or model is BaseModel:
        raise TypeError(f"output must be a subclass of pydantic's BaseModel, not {model!r}.")
    schema = model.model_json_schema()
    if reference := schema.pop("$ref", None):  # a model that contains itself
        schema |= schema["$defs"][reference.removeprefix(DEFINITIONS)]
    if schema.get("type") != "object":
        raise TypeError(
            f"Providers take only an object as output, which {model.__name__} is not. "
            "Make it a field of another model."
        )
    return schema


def validate(model: type[BaseModel], text: str) -> BaseModel:
    text = json_in(text)
    with suppress(ValueError, RecursionError):  # pydantic says what is wrong with it
        if isinstance(sent := json.loads(text), dict):
            real = with_real_names(sent, output_tool(TOOL_NAME, schema_of(model)))
            text = text if real.keys() == sent.keys() else json.dumps(real)
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        places = ((".".join(map(str, each["loc"])), each["msg"]) for each in error.errors())
        raise Invalid([f"{at}: {what}" if at else what for at, what in places]) from None
