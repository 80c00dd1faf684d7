"""The routes under `/v1/`. Cookies and `serve --open-api` count for nothing here."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from chat.api.auth import Unauthorized, bearer_token
from chat.api.call import Route
from chat.api.v1 import errors, models, plain
from chat.api.v1.agents import run_agent
from chat.api.v1.responses import respond
from chat.conf import limits
from chat.models import ApiToken
from chat.providers.relay.errors import RelayError
from chat.providers.relay.request import CallerRequest, read_request
from chat.runs.refusals import Refused, not_stored
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS

logger = logging.getLogger(__name__)

REPLAY = "Agentsite-Replay"
SMALL_BODY = 256 * 1024  # a larger one is not read on the event loop

View = Callable[..., Awaitable[HttpResponseBase]]


def v1_route(method: str | None) -> Callable[[View], Route]:
    def decorate(view: View) -> Route:
        @login_not_required  # the token is checked here
        @csrf_exempt  # cookies are ignored, so there is nothing to forge
        @wraps(view)
        async def route(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            if method and request.method != method:
                error = RelayError(f"This route takes {method}.", status=405)
                return errors.error_response(error, {"Allow": method})
            return await _respond(request, partial(view, **kwargs))

        return route

    return decorate


@v1_route("GET")
async def list_models(request: HttpRequest, token: ApiToken) -> HttpResponseBase:
    return JsonResponse({"object": "list", "data": await models.list_models(token)})


@v1_route("GET")
async def get_model(request: HttpRequest, token: ApiToken, model: str) -> HttpResponseBase:
    return JsonResponse(await models.find_model(token, model))


@v1_route("POST")
async def chat_completions(request: HttpRequest, token: ApiToken) -> HttpResponseBase:
    only_replays = _only_replays(request)
    length = request.headers.get("Content-Length", "")
    is_small = length.isdecimal() and len(length) < 10 and int(length) <= SMALL_BODY
    asked = _read(request) if is_small else await asyncio.to_thread(_read, request)
    if not asked.model.startswith(models.AGENT):
        models.check_may_use_models(token, asked.model)
        answer = await (plain.replay if only_replays else plain.call_model)(token, asked)
    elif only_replays:
        why = f"{REPLAY} is for models, not agents. `agentsite replay` replays an agent's run."
        raise RelayError(why, "model", code="unsupported_value")
    else:
        answer = await run_agent(request, token, asked)
    return await respond(asked, answer)


@v1_route(None)
async def unknown(request: HttpRequest, token: ApiToken) -> HttpResponseBase:
    why = "There is no such route. /v1/ has GET /v1/models and POST /v1/chat/completions."
    raise RelayError(why, status=404, code="unknown_url")


async def _respond(request: HttpRequest, view: View) -> HttpResponseBase:
    token = None
    try:
        token = await runtime.read(bearer_token, request)
        return await view(request, token)
    except Unauthorized as error:
        return errors.unauthorized(error)
    except RelayError as error:
        return errors.error_response(error)
    except Refused as refusal:
        return errors.refused(refusal)
    except DisallowedHost:
        return errors.error_response(RelayError(errors.UNKNOWN_HOST))
    except DATABASE_ERRORS as error:  # its words can name the host, so not to a stranger
        cause = error if token and not token.is_limited else "it does not answer"
        return errors.error_response(RelayError(not_stored(cause), status=503))
    except Exception:
        logger.exception("A request to /v1/ failed.")
        why = "agentsite failed to answer. Its log says why."
        return errors.error_response(RelayError(why, status=500), errors.NO_RETRY)


def _only_replays(request: HttpRequest) -> bool:
    """A misspelt value must not pass for none, and be paid for."""
    if (value := request.headers.get(REPLAY)) is None:
        return False
    if value.strip().lower() != "only":
        raise RelayError(f"The header {REPLAY} can only be `only`.", code="invalid_value")
    return True


def _read(request: HttpRequest) -> CallerRequest:
    """Not by `request.body`, whose limit is meant for forms and has no room for pictures."""
    limit = limits.request_bytes()
    if len(body := request.read(limit + 1)) > limit:
        setting = limits.request_bytes.setting
        why = f"The body is larger than the limit of {limit // limits.MB} MB, set by {setting}."
        raise RelayError(why, status=413)
    return read_request(body, limits.json_depth())
