"""What `doctor` finds out about each provider, by asking it."""

import asyncio
from contextlib import aclosing

from chat import conf
from chat.agent.context import derive_request
from chat.agent.events import Failure, ReasoningDelta, TextDelta
from chat.agent.messages import UserMessage
from chat.agent.notices import Notice
from chat.calls.call import Call
from chat.calls.providers import how_to_configure, is_local
from chat.management.doctor.installation import Finding
from chat.providers.catalog import Provider
from chat.providers.listing import NoListing, list_models
from chat.providers.local import LocalModelError
from chat.providers.local.errors import require_modules
from chat.runtime import runtime

QUESTION = UserMessage("Reply with the word OK.")
IDLE_SECONDS = 60


async def check_providers(providers: list[Provider]) -> list[list[Finding]]:
    return await asyncio.gather(*map(_check, providers))


def check_unused(providers: list[Provider]) -> list[Finding]:
    """Those that have a key or an entry in the file, but lack something else."""
    known = conf.known_providers()
    begun = {*conf.provider_entries(), *(name for name in known if known[name].api_key)}
    return [
        Finding("note", f"{name} is only partly set up. {how_to_configure(name)}")
        for name in sorted(begun - {provider.name for provider in providers})
    ]


async def _check(provider: Provider) -> list[Finding]:
    if is_local(provider):
        return [_check_local()]
    name, _, model = conf.option("AGENT_EMBEDDING_MODEL").partition(":")
    if provider.name == name and provider.model in ("", model):
        return [Finding("note", Notice("only_embeds"))]
    asked = [_ask(provider)] if provider.model else []
    asked += [_list(provider)] if provider.profile.lists_models else []
    findings = await asyncio.gather(*asked)
    if not provider.model and not any(finding.verdict == "ok" for finding in findings):
        findings.append(Finding("FAIL", Notice("no_model_to_offer", file=conf.providers_file())))
    return findings


def _check_local() -> Finding:
    try:
        require_modules("xllamacpp")
    except LocalModelError as error:
        return Finding("FAIL", f"{error} {conf.how_to_set_a_key()}")
    return Finding(
        "note",
        "Its server is installed. The model was not tried: `agentsite serve` loads it, and "
        "downloads it the first time.",
    )


async def _ask(provider: Provider) -> Finding:
    """Only a real call shows the key, the balance and the model: some lists are open to all."""
    request = derive_request([QUESTION], "", (), provider.options(thinking=False, effort=""))
    call = Call(provider, request)
    seconds = conf.idle_timeout() if conf.option("AGENT_IDLE_TIMEOUT") else IDLE_SECONDS
    async with aclosing(call.send(runtime.client_for, retries=0, idle_seconds=seconds)) as events:
        async for event in events:
            if isinstance(event, TextDelta | ReasoningDelta):
                break
        else:
            if isinstance(ending := call.response.reply.ending, Failure):
                return Finding("FAIL", _with_its_settings(ending.message, provider))
    return Finding("ok", Notice("model_answers", model=provider.model))


def _with_its_settings(advice: str, provider: Provider) -> str:
    """A failure's advice names the variables, which only the default provider reads."""
    if provider.name == conf.providers()[0].name:
        return advice
    keys = {"AGENT_BASE_URL": "base_url", "AGENT_MODEL": "model", "AGENT_API_KEY": "key_variable"}
    for variable, key in keys.items():
        if variable in advice:  # or it stays a notice, which the page can translate
            advice = advice.replace(variable, f"providers.{provider.name}.{key} in providers.toml")
    return advice


async def _list(provider: Provider) -> Finding:
    try:
        models = await list_models(provider, runtime.client_for)
    except NoListing as error:
        return Finding("note", Notice("no_model_list", cause=error))
    return Finding("ok" if models else "note", Notice("models_listed", count=len(models)))
