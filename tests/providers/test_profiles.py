"""The profiles ask each model in its own words, and the manual lists them as they are."""

from dataclasses import replace

import pytest

from chat.agent.context import Options
from chat.providers.body import option_fields
from chat.providers.profiles import PROFILES
from tests.support.site import ROOT

ADAPTIVE, DISABLED = {"type": "adaptive"}, {"thinking": {"type": "disabled"}}
BUDGET = {"thinking": {"type": "enabled", "budget_tokens": 8192}}
HIGH = {"output_config": {"effort": "high"}}


def effort(level):
    return {"reasoning_effort": level}


@pytest.mark.parametrize(
    ("name", "model", "on", "off"),
    [
        ("openai", "gpt-4o", {}, {}),
        ("openai", "gpt-5-nano", effort("high"), effort("minimal")),
        ("openai", "gpt-5-chat-latest", {}, {}),
        ("openai", "gpt-5.2", effort("high"), effort("none")),
        ("openai", "gpt-5.6", effort("none"), effort("none")),
        ("anthropic", "claude-sonnet-4-6", {"thinking": ADAPTIVE} | HIGH, DISABLED),
        ("anthropic", "claude-sonnet-4-20250514", BUDGET, DISABLED),
        ("anthropic", "claude-haiku-4-5-20251001", BUDGET, DISABLED),
        ("anthropic", "claude-3-7-sonnet-20250219", BUDGET, DISABLED),
        ("anthropic", "claude-3-5-haiku-20241022", {}, {}),
        (
            "anthropic",
            "claude-opus-5-5",
            {"thinking": ADAPTIVE | {"display": "summarized"}} | HIGH,
            {"output_config": {"effort": "low"}},
        ),
        ("openrouter", "openai/o3", {"reasoning": {"enabled": True, "effort": "high"}}, {}),
        ("gemini", "models/gemini-2.5-flash", effort("high"), effort("none")),
        ("gemini", "gemini-3.8-flash", effort("high"), effort("low")),
        ("moonshot", "kimi-k2.6", {"thinking": {"type": "enabled"}}, DISABLED),
        ("moonshot", "kimi-k3", effort("high"), effort("low")),
        ("groq", "llama-3.3-70b-versatile", {}, {}),
        ("groq", "qwen/qwen3.8-27b", effort("default"), effort("none")),
        ("mistral", "codestral-latest", {}, {}),
        ("xai", "grok-4.20", {}, {}),
        ("ollama", "llama3.2", {}, {}),
        ("ollama", "qwen3:4b", effort("medium"), effort("none")),
    ],
)
def test_the_thinking_switch_of_a_model(name, model, on, off):
    traits = PROFILES[name].for_model(model)
    for thinking, fields in ((True, on), (False, off)):
        sent = option_fields(traits, Options(model, thinking, "high"))
        assert sent == {"model": model, "stream": True, **fields}


@pytest.mark.parametrize("profile", PROFILES.values(), ids=PROFILES)
def test_every_family_leaves_room_for_a_question(profile):
    for changes in ({}, *profile.models.values()):
        traits = replace(profile, **changes)
        assert (traits.max_tokens or 0) <= traits.window // 2


def test_the_manual_lists_every_profile_as_it_is():
    manual = (ROOT / "docs" / "models.md").read_text("utf-8")
    table = manual.split("| `AGENT_PROVIDER` |")[1].split("\n\n")[0].splitlines()[2:]
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table]
    assert [row[:4] for row in rows] == [
        [each.name, each.key_name, each.base_url, each.default_model] for each in PROFILES.values()
    ]
    assert {row[4] for row in rows} == {"A recording", "Documentation only"}
