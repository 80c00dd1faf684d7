"""What `model` can name for a token: a provider's model, or an agent."""

from typing import Any

from chat import conf
from chat.calls.providers import choose, is_local, missing_provider
from chat.models import Agent, ApiToken
from chat.models.agent import AgentQuerySet
from chat.providers.catalog import Provider
from chat.providers.relay.errors import RelayError
from chat.runs.agents import has_model
from chat.runtime import runtime

AGENT = "agent:"
LIST_SECONDS = 5  # after this, a provider is listed with its configured models alone


def find_agent(token: ApiToken, model: str) -> Agent:
    try:
        return _agents(token).named(model.removeprefix(AGENT))
    except Agent.DoesNotExist:
        raise _not_found(model) from None


def check_may_use_models(token: ApiToken, model: str) -> None:
    if token.is_limited:
        raise _not_found(model, "This token is limited to agents. ")


def find_provider(model: str) -> Provider:
    """Whether a provider has a model that it does not list is for that provider to say."""
    if not has_model(provider := choose(model), model):
        name = missing_provider(model)
        raise _not_found(model, name and f"The provider {name} is not configured. ")
    return provider


async def list_models(token: ApiToken) -> list[dict[str, Any]]:
    providers = [] if token.is_limited else conf.providers()
    asked = [each for each in providers if each.offers_its_list]
    lists = await runtime.model_lists.of(asked, LIST_SECONDS)
    models = [
        _entry(_id(provider, model, provider is providers[0]), provider.name)
        for provider in providers
        for model in _names(provider, lists.get(provider.name, []))
    ]
    return models + await runtime.read(_agent_entries, token)


async def find_model(token: ApiToken, id: str) -> dict[str, Any]:
    for entry in await list_models(token):
        if id in (entry["id"], f"{entry['owned_by']}:{entry['id']}"):
            return entry | {"id": id}
    raise _not_found(id)


def _agents(token: ApiToken) -> AgentQuerySet:
    usable = Agent.objects.usable_by(token.user)
    return usable.filter(pk__in=token.agents.values("pk")) if token.is_limited else usable


def _agent_entries(token: ApiToken) -> list[dict[str, Any]]:
    names = _agents(token).order_by("name").values_list("name", flat=True)
    return [_entry(AGENT + name, "agentsite") for name in names]


def _names(provider: Provider, listed: list[str]) -> list[str]:
    if is_local(provider):
        return [""]  # its name may be a path on the server
    return list(dict.fromkeys(filter(None, [*provider.named_models, *listed])))


def _id(provider: Provider, model: str, is_default: bool) -> str:
    """Bare where that means the same, as a program that is moved here names it so."""
    return model if is_default and model and ":" not in model else f"{provider.name}:{model}"


def _entry(id: str, owner: str) -> dict[str, Any]:
    return {"id": id, "object": "model", "created": 0, "owned_by": owner}


def _not_found(model: str, why: str = "") -> RelayError:
    message = f"There is no model `{model}` for this token. {why}GET /v1/models lists them."
    return RelayError(message, "model", status=404, code="model_not_found")
