"""Writes an agent's stored cases out as the files of a suite."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import tomlkit

from chat.calls.providers import choose
from chat.models import Agent, Case, Original
from chat.search.folders import HIDDEN_STARTS
from chat.transfer.agent_file import toml_item, write_agent
from chat.transfer.export import branch_as_json

SUITE, AGENT, DOCUMENTS = "suite.toml", "agent.toml", "documents/"


def suite_files(agent: Agent) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Each path with its contents, in pieces. The same cases give the same bytes."""
    stored = Case.objects.of(agent).select_related("rating__message")
    cases = [case for case in stored if case.can_fail]
    documents = list(agent.documents.ready().values_list("pk", "name"))
    yield SUITE, [_suite(agent, cases, bool(documents)).encode()]
    yield AGENT, [write_agent(agent.name, agent.draft()).encode()]
    for case in cases:
        if case.rating:
            yield _conversation_path(case), branch_as_json(case.rating.message)
    taken: set[str] = set()
    for pk, name in documents:
        data = Original.objects.filter(document=pk).values_list("data", flat=True)
        yield DOCUMENTS + _free_path(name, taken), map(bytes, data)


def _suite(agent: Agent, cases: list[Case], has_documents: bool) -> str:
    document = tomlkit.document()
    document["agent"] = AGENT
    if has_documents:
        document["documents"] = [DOCUMENTS]
    if any(case.rubric or case.is_standard for case in cases):
        document["judge_model"] = toml_item(agent.current.model or choose().model_name)
    document["case"] = tomlkit.aot()
    for case in cases:
        document["case"].append(_table(case))
    return document.as_string()


def _table(case: Case) -> Any:
    table = tomlkit.table()
    values = {
        "name": case.name,
        "ask": case.question,
        "conversation": case.rating and _conversation_path(case),
        "calls": case.calls,
        "not_calls": case.not_calls,
        "contains": case.contains,
        "not_contains": case.not_contains,
        "judge": case.rubric,
    }
    table.update({key: toml_item(value) for key, value in values.items() if value})
    if case.rating and not case.is_standard:
        table["standard"] = False
    if case.results:
        table["results"] = {name: toml_item(text) for name, text in case.results.items()}
    return table


def _conversation_path(case: Case) -> str:
    return f"conversations/{case.pk}.json"


def _free_path(name: str, taken: set[str]) -> str:
    """A document's name is any text. This stays in its folder, on any system, and is not hidden."""
    parts = re.sub(r'[\\:*?"<>|]', "_", name).split("/")
    path = "/".join(
        f"_{each}" if each.startswith(HIDDEN_STARTS) else each for each in parts if each
    )
    while path.casefold() in taken:
        path = f"_{path}"
    taken.add(path.casefold())
    return path
