"""What differs between one provider's models, as the `models` of its profile.

A pattern is searched for in the model's name, and later entries win. A model that no pattern
finds is sent nothing that it might refuse.
"""

from typing import Any

from chat.providers import schemas

Traits = dict[str, Any]
Families = dict[str, Traits]

LEVELS = ("low", "medium", "high")
PICTURES: Traits = {"pictures": True}
NO_SWITCH: Traits = {"thinking_on": {}, "thinking_off": {}, "efforts": ()}
THINKING_TYPE: Traits = {
    "thinking_on": {"thinking": {"type": "enabled"}},
    "thinking_off": {"thinking": {"type": "disabled"}},
}
NO_TEMPERATURE: Traits = {"max_temperature": None}
CLAUDE_TEMPERATURE: Traits = {"max_temperature": 1.0, "temperature_with_thinking": False}
# Mistral answers 400 to other ids, and to a user message straight after a tool's result. Its chat
# templates do the same on other servers.
MISTRAL_RULES: Traits = {"call_id": "[A-Za-z0-9]{9}", "needs_turns": True}
# Kimi answers 400 to blank content beside calls, and may take empty reasoning for missing.
KIMI_RULES: Traits = {
    "reasoning_key": "reasoning_content",
    "no_reasoning": " ",
    "takes_blank_content": False,
}


def effort(off: str, on: str, efforts: tuple[str, ...] = LEVELS) -> Traits:
    """A switch made of `reasoning_effort`. Where thinking cannot stop, `off` is the least."""
    return {
        "thinking_on": {"reasoning_effort": on},
        "thinking_off": {"reasoning_effort": off},
        "efforts": efforts,
    }


OPENAI: Families = {
    r"^(gpt-4o|gpt-4\.1|gpt-[5-9]|o[134])": PICTURES | {"max_tokens": 16_384},
    r"^(gpt-4o(?!-2024-05)|gpt-4\.1|gpt-[5-9]|o[134])": {"schema_rules": schemas.OPENAI},
    r"^o1-(mini|preview)|-chat": {"schema_rules": None},
    r"^gpt-4\.1": {"window": 1_000_000},
    r"^o[134]": effort("low", "medium") | {"window": 200_000, "max_tokens": 32_768},
    r"^o[13]-mini": {"pictures": False},
    r"^gpt-[5-9]": {"window": 272_000, "max_tokens": 32_768},
    r"^gpt-5(-|$)": effort("minimal", "medium"),
    r"^gpt-5\.[12]": effort("none", "medium"),
    # These answer 400 to tools on this endpoint unless reasoning is off.
    # https://github.com/openai/openai-openapi/issues/541
    r"^gpt-(5\.[4-9]|[6-9])": {"always": {"reasoning_effort": "none"}},
    r"^gpt-(5\.[4-9]|[6-9])(?!.*(mini|nano|cyber))": {"window": 922_000},
    r"^gpt-.*-chat": NO_SWITCH | {"always": {}, "window": 128_000, "max_tokens": 16_384},
    # A temperature gets 400 unless reasoning is off, which it never is in the second group.
    # https://developers.openai.com/api/docs/guides/latest-model
    r"^gpt-5\.\d": {"temperature_with_thinking": False},
    r"^(o[134]|gpt-5($|-(?!chat))|gpt-[5-9]\.\d+-chat)": NO_TEMPERATURE,
}

# The same models through the Responses protocol, where they can think beside tools.
_TO_XHIGH = (*LEVELS, "xhigh")
OPENAI_RESPONSES: Families = {
    **OPENAI,
    r"^gpt-(5\.[2-9]|[6-9])(?!.*-chat)": effort("none", "medium", _TO_XHIGH)
    | {"always": {}, "temperature_with_thinking": False},
    # These cannot stop thinking, or are not known to.
    r"^gpt-(?!6-(sol|luna)|.*-chat)[6-9]": effort("low", "medium", _TO_XHIGH) | NO_TEMPERATURE,
    r"^(gpt-.*-)?codex": effort("low", "medium") | NO_TEMPERATURE,
    r"^gpt-[5-9].*-pro": effort("medium", "high", _TO_XHIGH[1:]) | NO_TEMPERATURE,
    r"^gpt-5-pro": effort("high", "high", ()),
    # 400 "Encrypted content is not supported with this model".
    r"^(chat)?gpt-[34]|^gpt-5-chat|^ft:gpt-[34]": {"encrypts_reasoning": False},
}

ANTHROPIC: Families = {
    r"claude-[a-z]+-(4-[5-9]|[5-9]|preview)": {"schema_rules": schemas.ANTHROPIC},
    r"claude-[a-z]+-(4-[6-9]|[5-9]|preview)": {"window": 1_000_000},
    # Unless asked for a summary, these send thinking blocks without text.
    r"claude-[a-z]+-(4-[7-9]|[5-9]|preview)": {
        "thinking_on": {"thinking": {"type": "adaptive", "display": "summarized"}},
        "efforts": (*LEVELS, "xhigh", "max"),
        **NO_TEMPERATURE,  # 400 "`temperature` is deprecated for this model"
    },
    # These answer 400 to "disabled".
    r"claude-(fable|mythos|(opus|sonnet)-5-[5-9])": {
        "thinking_off": {"output_config": {"effort": "low"}}
    },
    r"claude-((fable|mythos)-5-[1-9]|[a-z]+-(5-[5-9]|[6-9]))\b": {"binds_thinking": True},
    r"claude-(3-7|[a-z]+-4(-[0-5]|$|@))": {
        "thinking_on": {"thinking": {"type": "enabled", "budget_tokens": 8192}},
        "efforts": (),
    },
    r"claude-3-(?!7)": NO_SWITCH | {"window": 200_000, "max_tokens": 4096},
}

# A gateway passes the vendor's refusal on, or drops the temperature and does not say so.
GATEWAY_TEMPERATURES: Families = {
    r"claude-": CLAUDE_TEMPERATURE,
    r"^glm-": {"max_temperature": 1.0},
    r"claude-[a-z]+-(4[-.][7-9]|[5-9]|preview)": NO_TEMPERATURE,
    r"(^|/)(o[134]\b|gpt-[5-9](?!-chat))": NO_TEMPERATURE,  # nothing turns their reasoning off
    r"^kimi-(k2\.[5-9]|k[3-9])": NO_TEMPERATURE,
}

OPENROUTER: Families = {
    r"^(anthropic/|google/gemini|openai/gpt-(4o|4\.1|[5-9])|x-ai/grok-4)|-vl": PICTURES,
    # A model that must think answers 400 to this, so only those known to stop are told to.
    r"^(anthropic/claude-\w+-4|deepseek/deepseek-v[34]|z-ai/glm-4|moonshotai/kimi-k2\.[56])": {
        "thinking_off": {"reasoning": {"enabled": False}}
    },
    r"^anthropic/": {"window": 200_000},
    r"^~?anthropic/": {"needs_cache_mark": True, "needs_plain_arguments": True},
    r"^~?openai/": {"max_tools": 128},
    r"^google/gemini|^deepseek/deepseek-v4": {"window": 1_000_000},
    r"^moonshotai/": {"call_id": ".+"},  # Kimi's own look like `functions.get_weather:0`
    r"^mistralai/": MISTRAL_RULES,
    **GATEWAY_TEMPERATURES,
}

GEMINI: Families = {
    r"gemini-(2\.5|[3-9]|.*latest)": effort("low", "medium") | {"max_tokens": 32_768},
    r"gemini-2\.5-flash": effort("none", "medium"),
    r"gemma": {"window": 131_072},
}

DASHSCOPE: Families = {
    r"^qwen-max|coder|instruct|thinking|^qwq": NO_SWITCH,
    r"^qwen-max": {"window": 30_000},
    # `qwen-plus-latest` reads only 129,024 tokens unless a request asks for more.
    r"^qwen-plus($|-2025-(07-28|09|1))": {"window": 995_000},
    r"^qwen(3\.[5-9]|[4-9])": {"window": 991_000, "max_tokens": 32_768},
    r"-vl|omni|^qwen3\.\d-plus|^qwen(3\.[89]|[4-9])": PICTURES,
}

MOONSHOT: Families = {
    # Each has a fixed temperature, and answers 400 "invalid temperature" to any other.
    r"^kimi-(k2\.[5-9]|k[3-9])": PICTURES
    | NO_TEMPERATURE
    | {"window": 262_144, "max_tokens": 32_768},
    r"^kimi-k2\.[56]": THINKING_TYPE,
    r"^kimi-k[3-9]": effort("low", "high", ("low", "high", "max")) | {"window": 1_048_576},
}

GLM: Families = {
    r"^glm-(4\.[67]|5)(?!v)": {"window": 200_000},
    r"^glm-5\.[2-9]": {"window": 1_000_000, "efforts": ("low", "high", "max")},
    r"^glm-5\.[3-9]": {"thinking_off": {"reasoning_effort": "low"}},  # "disabled" is refused
    r"^glm-[\d.]+v|^glm-5\.3-flash": PICTURES,
    r"^glm-4(-|v)": NO_SWITCH | {"max_tokens": None},
}

GROQ: Families = {
    r"gpt-oss": effort("low", "medium"),
    r"qwen3": effort("none", "default", ()),
    r"llama-4|qwen3\.8": PICTURES,
}

MISTRAL: Families = {
    r"^(mistral-(small|medium|large)|ministral-\d+b)-(latest|2512|26|[34])": PICTURES
    | {"window": 262_144},
    r"^mistral-(small|medium)-(latest|26|3)": effort("none", "high", ()),
    r"^mistral-large-4": effort("low", "medium"),
    # These want their reasoning back. The others answer 400 "Reasoning input is not enabled".
    # https://docs.mistral.ai/capabilities/reasoning/
    r"^mistral-((small|medium)-(latest|26|3[.-]5)|large-4)|^magistral": {"thinking_parts": True},
}

XAI: Families = {
    r"^grok-[4-9]": PICTURES | {"window": 256_000},
    r"^grok-4\.3": effort("none", "medium") | {"window": 1_000_000},
    r"^grok-4\.[5-9]": effort("low", "medium") | {"window": 500_000},
}

# Open weights, under whichever name a server gives them.
SELF_HOSTED: Families = {
    r"(?i)vl\b|vision|llava|gemma-?4|qwen3\.[5-9]": PICTURES,
    r"(?i)gemma": {"needs_turns": True},
    r"(?i)(mi|mini|magi|dev|code)stral": MISTRAL_RULES,
    r"(?i)gpt-oss": effort("low", "medium"),
}

# Ollama answers 400 if a model that cannot think is asked to.
OLLAMA: Families = {
    r"(?i)qwen3(?!.*(coder|instruct))|deepseek-(r1|v3\.1|v4)|gemma4": effort("none", "medium", ()),
    **SELF_HOSTED,
}

# Behind a gateway, these still demand their reasoning back. They may leave it out of their count,
# which would look like dropped history.
COMPATIBLE: Families = {
    r"^deepseek-(flash|v4)": {"reasoning_key": "reasoning_content", "may_drop_history": False},
    r"^kimi-": KIMI_RULES | {"may_drop_history": False},
    # A gateway passes the vendor's refusals on.
    r"claude": {"needs_plain_arguments": True},
    r"(^|/)(gpt-\d|o[134]\b|deepseek-(flash|v4))": {"max_tools": 128},
    r"(?i)(mi|mini|magi|dev|code)stral": MISTRAL_RULES,
    **GATEWAY_TEMPERATURES,
}
