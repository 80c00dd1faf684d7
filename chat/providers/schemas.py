"""Fits a JSON Schema to the part of the standard that a provider's strict mode takes."""

import json
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

Schema = Mapping[str, Any]

DEFINITIONS = "#/$defs/"
KEYWORDS = frozenset({"type", "description", "enum", "const"})
FORMATS = frozenset(
    {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
)
NOT_SAID = ("title", "discriminator", "$defs")  # these tell a model nothing
STRUCTURAL = ("allOf", "not", "if", "prefixItems", "patternProperties")


@dataclass(frozen=True, slots=True)
class SchemaRules:
    keywords: Set[str] = KEYWORDS  # any other goes into the description, and is checked by us
    takes_recursion: bool = True
    beside_tools: bool = True
    max_unions: int | None = None
    max_depth: int = 10  # of objects
    max_properties: int = 5000
    max_enum_values: int = 1000


BOUNDS = frozenset({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"})
# https://developers.openai.com/api/docs/guides/structured-outputs
OPENAI = SchemaRules(KEYWORDS | BOUNDS | {"minItems", "maxItems"})
# https://platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules
ANTHROPIC = SchemaRules(takes_recursion=False, max_unions=16)
# A server that makes a grammar of the schema leaves the model no way to write a call.
GRAMMAR = SchemaRules(beside_tools=False)


class Unfit(Exception):
    """The mode cannot express the schema, as with a dict that has free keys."""


def can_enforce(rules: SchemaRules | None, schema: Schema, has_tools: bool) -> bool:
    if rules is None or (has_tools and not rules.beside_tools):
        return False
    try:
        strict_schema(rules, schema)
    except Unfit:
        return False
    return True


def strict_schema(rules: SchemaRules | None, schema: Schema) -> dict[str, Any]:
    """Each object is closed and needs all of its fields. Without rules, OpenAI's apply."""
    fitter = _Fitter(rules or OPENAI, schema.get("$defs", {}))
    fitted = fitter.fit(schema, 0)
    return fitted | ({"$defs": fitter.definitions} if fitter.definitions else {})


class _Fitter:
    def __init__(self, rules: SchemaRules, given: Mapping[str, Schema]) -> None:
        self.definitions: dict[str, Schema] = {}
        self._rules, self._given = rules, given
        self._open: set[str] = set()
        self._unions = self._properties = self._enum_values = 0

    def fit(self, node: Schema, depth: int) -> dict[str, Any]:
        if not isinstance(node, Mapping) or any(key in node for key in STRUCTURAL):
            raise Unfit
        rest = {key: value for key, value in node.items() if key not in NOT_SAID}
        fitted = {key: rest.pop(key) for key in node if key in self._rules.keywords}
        if rest.get("format") in FORMATS:
            fitted["format"] = rest.pop("format")
        fitted |= self._parts(fitted.get("type"), rest, depth)
        if rest:
            told = json.dumps(rest, ensure_ascii=False)
            fitted["description"] = f"{fitted.get('description', '')} {told}".strip()
        if "$ref" in fitted and len(fitted) > 1:  # OpenAI takes nothing beside a reference
            fitted["anyOf"] = [{"$ref": fitted.pop("$ref")}]
        self._count(fitted, depth)
        return fitted

    def _parts(self, kind: object, rest: dict[str, Any], depth: int) -> dict[str, Any]:
        """Takes what it uses out of `rest`."""
        if "$ref" in rest:
            self._define(rest["$ref"].removeprefix(DEFINITIONS), depth)
            return {"$ref": rest.pop("$ref")}
        if choices := rest.pop("anyOf", None) or rest.pop("oneOf", None):
            return {"anyOf": [self.fit(choice, depth) for choice in choices]}
        if kind == "array":
            return {"items": self.fit(rest.pop("items", {}), depth)}
        if kind == "object":
            if rest.pop("additionalProperties", False) or "properties" not in rest:
                raise Unfit
            rest.pop("required", None)
            fields = {
                key: self.fit(each, depth + 1) for key, each in rest.pop("properties").items()
            }
            return {"properties": fields, "required": list(fields), "additionalProperties": False}
        if kind is None:  # any value
            raise Unfit
        return {}

    def _define(self, name: str, depth: int) -> None:
        if name not in self._given or (name in self._open and not self._rules.takes_recursion):
            raise Unfit
        if name not in self._open and name not in self.definitions:
            self._open.add(name)
            self.definitions[name] = self.fit(self._given[name], depth)
            self._open.remove(name)

    def _count(self, fitted: Schema, depth: int) -> None:
        rules = self._rules
        self._unions += "anyOf" in fitted
        self._properties += len(fitted.get("properties", ()))
        self._enum_values += len(fitted.get("enum", ()))
        if (
            depth > rules.max_depth
            or self._properties > rules.max_properties
            or self._enum_values > rules.max_enum_values
            or (rules.max_unions is not None and self._unions > rules.max_unions)
        ):
            raise Unfit
