"""Any tree, compacted as it grows, gives requests that both protocols accept and that fit."""

import json
import random
from dataclasses import replace

import pytest

from chat.agent.compaction import Summarise, plan
from chat.agent.context import ActiveHistory, Options, derive_request
from chat.agent.events import Compacted, ToolResult
from chat.agent.messages import AssistantMessage, ToolSchema, ToolUse, UserMessage
from chat.agent.summary import cut_excerpts, summary_request
from chat.agent.tokens import count_tokens
from chat.agent.window import Calibration, Window, request_tokens
from chat.providers.profiles import PROFILES
from chat.providers.protocols import body_parts
from tests.support import anthropic_checks, deepseek_checks

TOOLS = [ToolSchema("look", "Look.", {"type": "object", "properties": {}})]


def text(rng, tokens):
    return rng.choice(["word ", "汉字", "😀\n"]) * int(tokens * rng.random() ** 3 / 1.5)


def node(rng, number, size):
    if (kind := rng.random()) < 0.3:
        return UserMessage(f"Q{number} {text(rng, size // 3)}")
    if kind < 0.35:
        return Compacted(problem="Stopped.")
    calls = []
    for id in (f"call_{number}_{n}" for n in range(rng.choice([0, 0, 1, 1, 3, 12]))):
        result = rng.choice([None, ToolResult(id, text(rng, size), is_error=rng.random() < 0.2)])
        arguments = rng.choice(["{}", "{broken", json.dumps({"text": text(rng, size // 8)})])
        calls.append(ToolUse(id, "look", arguments, result))
    return AssistantMessage(text(rng, size), text(rng, size // 4), tuple(calls))


def check(request):
    for profile, model in (("deepseek", deepseek_checks.MODELS[0]), ("anthropic", "claude-x-4-5")):
        options = replace(request.options, model=model)
        parts = body_parts(PROFILES[profile].for_model(model), replace(request, options=options))
        body = deepseek_checks.parse(b"".join(parts))
        if profile == "deepseek":
            deepseek_checks.check(body)
        else:
            anthropic_checks.check(body, {"anthropic-version": "2023-06-01"})


def make_room(history, derive, window, rng):
    step = plan(history, derive, window, Calibration(), force=rng.random() < 0.1)
    if isinstance(step, Summarise):
        excerpts = cut_excerpts(history, step.before, window.size // 2)
        assert max(map(count_tokens, excerpts)) <= window.size // 2
        check(summary_request("", excerpts[0], Options("", max_tokens=window.summary)))
        step = Compacted("概" * window.summary, step.before, ActiveHistory.of(history).clipped)
    return [*history, step] if step else history


@pytest.mark.parametrize("seed", range(40))
def test_any_tree_at_any_window_gives_a_valid_request(seed):
    rng = random.Random(seed)
    size = int(1024 * 1000 ** (rng.random() ** 3))
    window = Window(size, 8192, rng.choice([None, None, size // 2]))
    options = window.limit(Options("", thinking=rng.random() < 0.5))
    tools = rng.choice([TOOLS, []])

    def derive(history):
        return derive_request(history, "Be brief.", tools, options)

    paths = [[UserMessage("Q")]]
    for number in range(25):
        parent = rng.choice(paths) if rng.random() < 0.15 else paths[-1]
        history = [*parent, node(rng, number, min(size, 20_000))]
        if rng.random() < 0.7:  # or else it grew elsewhere, as an import does
            history = make_room(history, derive, window, rng)
            check(request := derive(history))
            assert request_tokens(request) <= window.room
            question = [each for each in history if isinstance(each, UserMessage)][-1]
            assert question.content.strip() in [each.content.strip() for each in request.messages]
        paths.append(history)
