"""How providers differ, as data. Adding a provider is adding an entry to `PROFILES`."""

from dataclasses import replace

from chat.providers import families, schemas
from chat.providers.profile import MB, Profile

_OPENAI: families.Traits = {
    "call_id": ".{1,40}",
    "max_tools": 128,
    "can_require_tool": True,
    "window": 128_000,
    "max_tokens_field": "max_completion_tokens",
    "models": families.OPENAI,
}
_TEMPLATE_SWITCH: families.Traits = {
    "thinking_on": {"chat_template_kwargs": {"enable_thinking": True}},
    "thinking_off": {"chat_template_kwargs": {"enable_thinking": False}},
}

# Among several keys, the first here gives the default provider.
_PROFILES = (
    Profile(
        name="deepseek",
        label="DeepSeek",
        base_url="https://api.deepseek.com",
        key_name="DEEPSEEK_API_KEY",
        default_model="deepseek-flash",
        # DeepSeek thinks unless told not to, so both positions of the switch are sent.
        **families.THINKING_TYPE,
        efforts=("low", "high", "max"),
        reasoning_key="reasoning_content",
        max_tools=128,
        can_require_tool=True,
        max_pictures=600,
        picture_bytes=32 * MB,  # for a body of 48 MiB
        window=1_000_000,
        max_tokens=131_072,  # its own default at the highest effort
        models={"flash": families.PICTURES},
    ),
    Profile(
        name="openai",
        label="OpenAI",
        base_url="https://api.openai.com/v1",
        key_name="OPENAI_API_KEY",
        default_model="gpt-5.6",
        max_pictures=500,
        picture_bytes=32 * MB,  # for a body of 50 MB
        **_OPENAI,
    ),
    Profile(
        name="anthropic",
        label="Anthropic",
        protocol="anthropic",
        base_url="https://api.anthropic.com",
        key_name="ANTHROPIC_API_KEY",
        default_model="claude-sonnet-4-6",
        thinking_on={"thinking": {"type": "adaptive"}},
        thinking_off={"thinking": {"type": "disabled"}},
        efforts=("low", "medium", "high", "max"),
        effort_field=("output_config", "effort"),
        **families.CLAUDE_TEMPERATURE,
        needs_plain_arguments=True,
        pictures=True,
        max_pictures=100,
        picture_bytes=20 * MB,  # for a body of 32 MB
        window=200_000,
        max_tokens=32_000,
        overflow="prompt is too long",
        models=families.ANTHROPIC,
    ),
    Profile(
        name="openrouter",
        label="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        key_name="OPENROUTER_API_KEY",
        default_model="anthropic/claude-haiku-4.5",
        thinking_on={"reasoning": {"enabled": True}},
        efforts=families.LEVELS,
        effort_field=("reasoning", "effort"),
        passback=("reasoning_details",),
        call_id="[A-Za-z0-9_-]{1,40}",  # what both Anthropic and OpenAI accept behind it
        window=128_000,
        models=families.OPENROUTER,
    ),
    Profile(
        name="azure",
        label="Azure OpenAI",
        key_name="AZURE_OPENAI_API_KEY",
        lists_models=False,  # it lists what could be deployed, and a request names a deployment
        max_pictures=10,
        **_OPENAI,
    ),
    Profile(
        name="gemini",
        label="Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_name="GEMINI_API_KEY",
        default_model="gemini-flash-latest",
        pictures=True,
        max_pictures=3600,
        passback=("extra_content",),
        # Gemini 3 answers 400 to an unsigned call. This is Google's value for one it did not make.
        unsigned_calls={"google": {"thought_signature": "skip_thought_signature_validator"}},
        takes_blank_content=False,
        window=1_048_576,
        overflow="input token count.{0,40}exceeds",
        models=families.GEMINI,
    ),
    Profile(
        name="dashscope",
        label="DashScope",
        base_url="https://dashscope.aliyuncs.com/compatible-mode/v1",
        key_name="DASHSCOPE_API_KEY",
        default_model="qwen-plus",
        thinking_on={"enable_thinking": True},
        thinking_off={"enable_thinking": False},
        reasoning_key="reasoning_content",
        max_temperature=1.99,  # its range is [0, 2)
        window=129_000,
        overflow="Range of input length",
        models=families.DASHSCOPE,
    ),
    Profile(
        name="moonshot",
        label="Moonshot",
        base_url="https://api.moonshot.ai/v1",
        key_name="MOONSHOT_API_KEY",
        default_model="kimi-k2.6",
        **families.KIMI_RULES,
        max_temperature=1.0,
        window=131_072,
        max_tokens_field="max_completion_tokens",
        overflow="exceeded model token limit",
        models=families.MOONSHOT,
    ),
    Profile(
        name="glm",
        label="GLM",
        base_url="https://api.z.ai/api/paas/v4",
        key_name="ZAI_API_KEY",
        default_model="glm-5.2",
        lists_models=False,
        **families.THINKING_TYPE,
        reasoning_key="reasoning_content",
        max_temperature=1.0,
        window=128_000,
        max_tokens=16_384,
        overflow="Prompt exceeds max length|^1261$",
        models=families.GLM,
    ),
    Profile(
        name="groq",
        label="Groq",
        base_url="https://api.groq.com/openai/v1",
        key_name="GROQ_API_KEY",
        default_model="openai/gpt-oss-120b",
        max_tools=128,
        max_pictures=5,
        picture_bytes=2_500_000,  # for a body of 4 MB
        window=131_072,
        max_tokens_field="max_completion_tokens",
        overflow="reduce the length of the messages",
        models=families.GROQ,
    ),
    Profile(
        name="mistral",
        label="Mistral",
        base_url="https://api.mistral.ai/v1",
        key_name="MISTRAL_API_KEY",
        default_model="mistral-small-latest",
        asks_for_usage=False,  # usage comes unasked, and an unknown field gives 422
        **families.MISTRAL_RULES,
        max_temperature=1.5,
        max_pictures=8,
        window=128_000,
        overflow="too large for model",
        models=families.MISTRAL,
    ),
    Profile(
        name="xai",
        label="xAI",
        base_url="https://api.x.ai/v1",
        key_name="XAI_API_KEY",
        default_model="grok-4.3",
        window=131_072,
        max_tokens_field="max_completion_tokens",
        overflow="maximum prompt length",
        models=families.XAI,
    ),
    Profile(
        name="ollama",
        label="Ollama",
        base_url="http://127.0.0.1:11434/v1",
        reasoning_key="reasoning",
        window=4096,  # the server's default on a small machine
        may_drop_history=True,
        models=families.OLLAMA,
    ),
    Profile(
        name="vllm",
        label="vLLM",
        base_url="http://127.0.0.1:8000/v1",
        # Chat templates differ in the name, and ignore the one that they do not know.
        thinking_on={"chat_template_kwargs": {"enable_thinking": True, "thinking": True}},
        thinking_off={"chat_template_kwargs": {"enable_thinking": False, "thinking": False}},
        reasoning_key="reasoning",
        overflow="longer than the maximum model length",
        models=families.SELF_HOSTED,
    ),
    Profile(
        name="llamacpp",
        label="llama.cpp",
        base_url="http://127.0.0.1:8080/v1",
        **_TEMPLATE_SWITCH,
        reasoning_key="reasoning_content",
        schema_rules=schemas.GRAMMAR,
        models=families.SELF_HOSTED,
    ),
    Profile(
        name="compatible",
        label="The model server",
        passback=("reasoning_details", "extra_content"),
        may_drop_history=True,  # it is often Ollama or LM Studio
        models=families.COMPATIBLE,
    ),
    Profile(
        name="local",
        label="The local model",
        # A small model can repeat one call until it reaches the token limit. A low
        # temperature keeps it close to the tool's result.
        always={"parallel_tool_calls": False, "temperature": 0.2},
        **_TEMPLATE_SWITCH,
        reasoning_key="reasoning_content",
        schema_rules=schemas.GRAMMAR,
        window=8192,
        max_tokens=2048,
        # llama.cpp's server drops some requests that arrive on a reused connection.
        headers={"Connection": "close"},
    ),
)

PROFILES = {profile.name: profile for profile in _PROFILES}

# What else changes when a profile speaks the Responses protocol.
_IN_RESPONSES: dict[str, families.Traits] = {
    "openai": {"models": families.OPENAI_RESPONSES},
    "azure": {"models": families.OPENAI_RESPONSES},
    "compatible": {"models": families.COMPATIBLE | families.OPENAI_RESPONSES},
    "deepseek": families.effort("none", "high", PROFILES["deepseek"].efforts),
    "groq": {"encrypts_reasoning": False},
}
RESPONSES_PROFILES = {
    name: replace(profile, protocol="responses", **_IN_RESPONSES.get(name, {}))
    for name, profile in PROFILES.items()
    if profile.protocol == "openai" and name != "local"
}
# By the name that a model call stores. What one of these sends must never change, or its
# recordings would no longer verify.
RECORDED_PROFILES = {
    profile.recorded_name: profile for profile in (*_PROFILES, *RESPONSES_PROFILES.values())
}


def vendor_of(recorded_name: str) -> str:
    return recorded_name.partition("+")[0]
