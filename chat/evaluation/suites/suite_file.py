"""Reads a suite's TOML file, and finds what is wrong with it before any model is asked."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from chat.calls.providers import how_to_configure, missing_provider
from chat.evaluation.exported import read_snapshots
from chat.evaluation.snapshot import Snapshot
from chat.evaluation.suites.function import load_function
from chat.evaluation.suites.planning import Subject
from chat.evaluation.suites.sample import Sample, samples_of
from chat.files.settings.reading import read_table, read_toml
from chat.models import Agent, Message
from chat.runs.refusals import Refused
from chat.runs.start import check_text
from chat.runs.tools.available import available_tools, unknown_tools
from chat.tools.loading import LoadError
from chat.transfer.agent_file import BadAgentFile, read_agent
from chat.transfer.errors import BadFile

NO_SUCH_TOOL = "No tool is named {}. Define it in a tools.py beside the suite, or in AGENT_TOOLS."


class BadSuite(Exception):
    """The message names the file, the case and the key."""


@dataclass(frozen=True, slots=True)
class Suite:
    subject: Subject
    samples: list[Sample]
    judge_model: str
    warnings: list[str]


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("A NUL character cannot be stored.")
    return text


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("It is empty.")
    return text


Text = Annotated[str, AfterValidator(_storable)]
Filled = Annotated[Text, AfterValidator(_filled)]


class _SuiteFile(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    agent: Text = ""
    conversations: list[Filled] = []
    documents: list[Filled] = []
    judge_model: Text = ""
    case: list[dict[str, Any]] = []  # each is read apart, so that a fault in it has its name


class _Case(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    name: Filled
    ask: Filled = ""
    conversation: Filled = ""
    turn: int | None = Field(None, ge=1)
    standard: bool = True
    calls: list[Filled] = []
    not_calls: list[Filled] = []
    contains: list[Filled] = []
    not_contains: list[Filled] = []
    judge: Filled = ""
    check: Filled = ""
    results: dict[str, Text] = {}

    @property
    def has_checks(self) -> bool:
        lists = self.calls, self.not_calls, self.contains, self.not_contains
        return any([*lists, self.judge, self.check])


def read_suite(path: Path, user: Any, agent: str = "") -> Suite:
    """`agent` takes the place of the file's own, and as a path starts at the working folder."""
    file = read_toml(path, _SuiteFile, BadSuite, _advice("A suite", _SuiteFile))
    judge_model = file.judge_model.strip()
    with _within(str(path)):
        cases = [_read_case(table, number) for number, table in enumerate(file.case, 1)]
        with _within("judge_model"):
            check_model(judge_model)
        subject = _subject(file, path.parent, agent, user)
        warnings = _check_tools(cases)
        exports = _Exports(path.parent)
        samples = [_sample(case, exports, bool(judge_model)) for case in cases]
        with _within("conversations"):
            samples += exports.other_turns(file.conversations)
        if not samples:
            raise BadSuite("It has no cases. Add a [[case]], or list exports under conversations.")
        [(name, count)] = Counter(sample.name for sample in samples).most_common(1)
        if count > 1:
            raise BadSuite(f"case {name!r}: name: {count} cases have this name. Give each its own.")
    missing = sorted(unknown_tools(subject.version.tools or ()))
    warnings += [f"{subject.name}: tools: {NO_SUCH_TOOL.format(name)}" for name in missing]
    return Suite(subject, samples, judge_model, warnings + exports.warnings)


def check_model(model: str) -> None:
    if name := missing_provider(model):
        raise BadSuite(f"The provider {name} is not configured. {how_to_configure(name)}")


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except (BadSuite, BadAgentFile, BadFile, LoadError, Refused) as error:
        raise BadSuite(f"{place}: {error}") from None


def _advice(what: str, shape: type[BaseModel]) -> Callable[[list[str]], str]:
    def advise(steps: list[str]) -> str:
        if shape is _Case and steps[0] in _SuiteFile.model_fields:
            return "It belongs above the first [[case]]."
        return f"{what} has: {', '.join(shape.model_fields)}."

    return advise


def _read_case(table: dict[str, Any], number: int) -> _Case:
    place = f"case {table.get('name') or number!r}"
    case = read_table(table, place, _Case, BadSuite, _advice("A case", _Case))
    with _within(place):
        if bool(case.ask) == bool(case.conversation):
            raise BadSuite("It needs either ask or conversation, and not both.")
        if case.ask and (keys := {"turn", "standard"} & case.model_fields_set):
            raise BadSuite(f"{min(keys)}: It goes with conversation, and not with ask.")
        if not (case.standard or case.has_checks):
            raise BadSuite("standard: With no standard it needs a check, such as judge or calls.")
        if both := set(case.calls) & set(case.not_calls):
            raise BadSuite(f"not_calls: {min(both)} is also in calls, so the case cannot pass.")
    return case


def _subject(file: _SuiteFile, folder: Path, other: str, user: Any) -> Subject:
    if not (agent := other or file.agent):
        raise BadSuite("agent is missing. Name a .toml file or a stored agent, or give --agent.")
    with _within("--agent" if other else "agent"):
        if not agent.lower().endswith(".toml"):
            if file.documents and not other:
                raise BadSuite("A stored agent has its own documents. Name a file, or drop those.")
            return _stored_subject(agent, user)
        name, version = read_agent(Path(agent) if other else folder / agent)
    with _within("documents"):
        documents = [each for pattern in file.documents for each in _matches(pattern, folder)]
    return Subject(name, version, documents=documents)


def _stored_subject(name: str, user: Any) -> Subject:
    try:
        agent = Agent.objects.known_to(user).named(name)
    except Agent.DoesNotExist:
        why = f"There is no agent named {name!r} for {user}. A file's name ends in .toml."
        raise BadSuite(why) from None
    return Subject(name, agent.current, agent)


def _matches(pattern: str, folder: Path) -> list[Path]:
    # A name may have brackets in it. `Path.exists` would raise on one that is too long.
    if os.path.exists(folder / pattern):  # noqa: PTH110
        return [folder / pattern]
    # Unlike `Path.glob`, this takes an absolute pattern and leaves out hidden files.
    if names := glob.glob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207
        return [folder / name for name in sorted(names)]
    raise BadSuite(f"Nothing matches {pattern!r}. Paths start at {folder.absolute()}.")


def _check_tools(cases: list[_Case]) -> list[str]:
    """A case may forbid a tool that is gone, and gets a warning. A misspelt one is an error."""
    keys = ("calls", "not_calls", "results")
    uses = [(case, key, tool) for case in cases for key in keys for tool in getattr(case, key)]
    unknown = unknown_tools(tool for _, _, tool in uses)
    known = [tool.name for tool in available_tools()] if unknown else []
    warnings = []
    for case, key, tool in uses:
        if tool in unknown:
            fault = f"case {case.name!r}: {key}: {NO_SUCH_TOOL.format(tool)}"
            if key != "not_calls" or get_close_matches(tool, known, cutoff=0.8):
                raise BadSuite(fault)
            warnings.append(fault)
    return warnings


class _Exports:
    """Each file is read once. A turn that a `[[case]]` has taken is no case a second time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.warnings: list[str] = []
        self._read = cache(self._conversations)
        self._taken: set[str] = set()

    def turn(self, case: _Case) -> Sample:
        with _within("conversation"):
            found = self._read(self._name(self.folder / case.conversation))
            if len(found) != 1:
                raise BadSuite(f"The file holds {len(found)} conversations. Export one alone.")
        [(name, count, samples)] = found
        number = case.turn or count
        if not (sample := samples.get(f"{name} #{number}")):
            why = "has no finished answer" if number <= count else f"is past the last, {count}"
            raise BadSuite(f"turn: Turn {number} of {name} {why}.")
        self._taken.add(sample.name)
        return sample

    def other_turns(self, patterns: list[str]) -> Iterator[Sample]:
        paths = (path for pattern in patterns for path in _matches(pattern, self.folder))
        for file in dict.fromkeys(map(self._name, paths)):
            if not any(count for _, count, _ in self._read(file)):
                raise BadSuite(f"{file} holds no question.")
            for name, count, samples in self._read(file):
                if skipped := count - len(samples):
                    why = f"Turns left out, since they have no finished answer: {skipped}."
                    self.warnings.append(f"{name}: {why}")
                yield from (each for each in samples.values() if each.name not in self._taken)

    def _name(self, path: Path) -> str:
        """The same on every system, and however the path was spelled."""
        with suppress(ValueError):  # it is on another drive
            path = Path(os.path.relpath(path, self.folder))
        return path.as_posix()

    def _conversations(self, file: str) -> list[tuple[str, int, dict[str, Sample]]]:
        """The name of each, its number of turns, and the finished ones by their names."""
        snapshots, found = read_snapshots(self.folder / file), []
        for number, snapshot in enumerate(snapshots, 1):
            name = file if len(snapshots) == 1 else f"{file}[{number}]"
            samples = {sample.name: sample for sample in samples_of(snapshot, name)}
            found.append((name, _count_turns(snapshot), samples))
        return found


def _count_turns(snapshot: Snapshot) -> int:
    """A caller's system message waits for no answer, though it can get one."""
    path = snapshot.tree.path(snapshot.conversation.leaf_id)
    answered = {each.parent_id for each in path if each.role != Message.Role.USER}
    asked = (each for each in path if each.role == Message.Role.USER)
    return sum(not each.sent_as or each.pk in answered for each in asked)


def _sample(case: _Case, exports: _Exports, has_judge: bool) -> Sample:
    with _within(f"case {case.name!r}"):
        if case.judge and not has_judge:
            raise BadSuite("judge: A rubric needs a judge. Set judge_model above the first case.")
        if case.conversation:
            sample = replace(exports.turn(case), name=case.name, is_standard=case.standard)
        else:
            with _within("ask"):
                sample = Sample(case.name, check_text(case.ask))
        with _within("check"):
            function = load_function(case.check, exports.folder) if case.check else None
    same = case.model_dump(include={"calls", "not_calls", "contains", "not_contains", "results"})
    return replace(sample, rubric=case.judge, function=function, **same)
