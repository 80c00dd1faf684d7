"""Plain names for a tool's arguments, for providers that refuse such as `$filter` or `城市`.

Anthropic answers 400 to the whole request, with "Property keys should match pattern". It checks
only the top level of a schema.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from chat.agent.context import Request
from chat.agent.messages import ToolSchema
from chat.agent.output import output_tool

PLAIN = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def tools_as_sent(request: Request) -> Sequence[ToolSchema]:
    """With the one that takes the answer, if there is one."""
    options, tools = request.options, list(request.tools)
    if options.output_tool and options.output_schema:
        tools.append(output_tool(options.output_tool, options.output_schema))
    return [with_plain_names(tool) for tool in tools] if options.plain_arguments else tools


def with_plain_names(tool: ToolSchema) -> ToolSchema:
    """The description of a renamed argument begins with its real name."""
    if not (aliases := _aliases(tool)):
        return tool
    properties = {
        aliases.get(name, name): _described(shape, name) if name in aliases else shape
        for name, shape in tool.parameters["properties"].items()
    }
    parameters = {**tool.parameters, "properties": properties}
    if required := parameters.get("required"):
        parameters["required"] = [aliases.get(name, name) for name in required]
    return replace(tool, parameters=parameters)


def with_real_names(arguments: Mapping[str, Any], tool: ToolSchema) -> dict[str, Any]:
    """Either name is taken, since a conversation can move between providers."""
    names = {alias: name for name, alias in _aliases(tool).items() if name not in arguments}
    return {names.get(key, key): value for key, value in arguments.items()}


def _aliases(tool: ToolSchema) -> dict[str, str]:
    names = tool.parameters.get("properties", {})
    aliases: dict[str, str] = {}
    for name in sorted(name for name in names if not PLAIN.fullmatch(name)):
        alias = "_".join(re.findall(r"[A-Za-z0-9]+", name))
        while not PLAIN.fullmatch(alias) or alias in names or alias in aliases.values():
            digest = hashlib.sha256(ascii((name, alias)).encode()).hexdigest()
            alias = f"{alias[:55] or 'argument'}_{digest[:8]}"
        aliases[name] = alias
    return aliases


def _described(shape: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {**shape, "description": f"{name}: {shape.get('description', '')}".removesuffix(": ")}
