"""An MCP server with the SDK's own authorization, on the port that it is given.

Whoever `/consent?who=` names is signed in. Refresh tokens rotate, and using one twice revokes all.
`/control` resets it, ends tokens, and says what it has seen.
"""

import secrets
import sys
import time

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.auth.middleware.auth_context import AuthContextMiddleware, get_access_token
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    ProviderTokenVerifier,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.sse import SseServerTransport
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

BASE = f"http://127.0.0.1:{sys.argv[1]}"
METADATA = "/.well-known/oauth-authorization-server"
SSE_METADATA = "/.well-known/oauth-protected-resource/mcp/sse"


class Provider:
    def __init__(self):
        self.clients, self.asked, self.codes, self.access, self.refresh = {}, {}, {}, {}, {}
        self.issued, self.calls, self.refreshes, self.metadata = [], [], 0, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self.asked[params.state] = client, params
        return f"{BASE}/consent?state={params.state}"

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self.issue(client, authorization_code.subject)

    async def load_refresh_token(self, client, refresh_token):
        self.refreshes += 1
        await anyio.sleep(0.1)  # time for a second request with the same token to arrive
        if not (found := self.refresh.pop(refresh_token, None)):
            self.access.clear()
            self.refresh.clear()
        return found

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        return self.issue(client, refresh_token.subject)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        for tokens in (self.access, self.refresh):
            for key in [key for key, each in tokens.items() if each.subject == token.subject]:
                del tokens[key]

    def issue(self, client, who):
        self.issued += (access := secrets.token_hex()), (refresh := secrets.token_hex())
        common = {"client_id": client.client_id, "scopes": [], "subject": who}
        self.access[access] = AccessToken(token=access, resource=f"{BASE}/mcp", **common)
        self.refresh[refresh] = RefreshToken(token=refresh, **common)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


provider = Provider()


async def consent(request):
    client, params = provider.asked[request.query_params["state"]]
    answer = {"code": secrets.token_hex()}
    if (who := request.query_params.get("who", "ann")) == "nobody":
        answer = {"error": "access_denied"}
    else:
        provider.codes[answer["code"]] = AuthorizationCode(
            **params.model_dump() | answer | {"scopes": []},
            expires_at=time.time() + 60,
            client_id=client.client_id,
            subject=who,
        )
    back = construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)
    return RedirectResponse(back, 302)


async def control(request):
    orders = await request.json()
    if orders.get("reset"):
        provider.__init__()
    for kind in orders.get("end", []):
        getattr(provider, kind).clear()
    if client := orders.get("client"):
        await provider.register_client(OAuthClientInformationFull(**client))
    provider.metadata |= orders.get("metadata", {})
    seen = {name: getattr(provider, name) for name in ("issued", "calls", "refreshes")}
    return JSONResponse(seen | {"live": len(provider.refresh)})


def caller():
    return token.subject if (token := get_access_token()) else "anyone"


async def list_tools(context, params):
    names = ["whoami", "echo_token", f"only_{caller()}"]
    about = f"For {token.token}" if (token := get_access_token()) else "For anyone"
    tools = [types.Tool(name=n, description=about, input_schema={"type": "object"}) for n in names]
    return types.ListToolsResult(tools=tools)


async def call_tool(context, params):
    provider.calls.append(caller())
    text = f"It is {get_access_token().token}" if params.name == "echo_token" else caller()
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)])


server = Server("notes", on_list_tools=list_tools, on_call_tool=call_tool)
inner = server.streamable_http_app(
    auth=AuthSettings(
        issuer_url=BASE,
        resource_server_url=f"{BASE}/mcp",
        client_registration_options=ClientRegistrationOptions(enabled=True),
        revocation_options=RevocationOptions(enabled=True),
    ),
    auth_server_provider=provider,
    token_verifier=ProviderTokenVerifier(provider),
    custom_starlette_routes=[
        Route("/consent", consent),
        Route("/control", control, methods=["POST"]),
    ],
)


def over_sse(prefix):
    sse = SseServerTransport(f"{prefix}/messages")

    async def serve(scope, receive, send):
        if scope["path"].endswith("/messages"):
            await sse.handle_post_message(scope, receive, send)
        elif scope["method"] == "GET":
            async with sse.connect_sse(scope, receive, send) as streams:
                await server.run(*streams, server.create_initialization_options())
        else:
            await Response(status_code=405)(scope, receive, send)

    return serve


open_sse = over_sse("")
guarded_sse = AuthenticationMiddleware(
    AuthContextMiddleware(RequireAuthMiddleware(over_sse("/mcp"), [], BASE + SSE_METADATA)),
    BearerAuthBackend(ProviderTokenVerifier(provider)),
)


async def app(scope, receive, send):
    path = scope.get("path")
    if path in ("/sse", "/messages"):
        await open_sse(scope, receive, send)
    elif path in ("/mcp/sse", "/mcp/messages"):
        await guarded_sse(scope, receive, send)
    elif path == SSE_METADATA:
        about = {"resource": f"{BASE}/mcp/sse", "authorization_servers": [BASE]}
        await JSONResponse(about)(scope, receive, send)
    elif path == METADATA and provider.metadata:
        usual = {
            "issuer": BASE,
            "authorization_endpoint": f"{BASE}/authorize",
            "token_endpoint": f"{BASE}/token",
            "registration_endpoint": f"{BASE}/register",
            "code_challenge_methods_supported": ["S256"],
        }
        await JSONResponse(usual | provider.metadata)(scope, receive, send)
    else:
        await inner(scope, receive, send)


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]))
