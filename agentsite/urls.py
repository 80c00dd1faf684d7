from django.conf import settings
from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path

from agentsite.accounts import page, sign_in
from agentsite.server.health import health

admin.site.site_header = admin.site.site_title = "agentsite"

handler400 = "chat.views.http.bodies.bad_request"
handler403 = "chat.views.http.dead_ends.forbidden"
handler404 = "chat.views.http.dead_ends.not_found"
handler500 = "chat.views.http.bodies.server_error"

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("chat.urls")),
    path("accounts/", page.account, name="account"),
    path("accounts/password", page.set_password, name="set_password"),
    path("accounts/tokens", page.create_token, name="create_token"),
    path("accounts/tokens/<int:token_id>/revoke", page.revoke_token, name="revoke_token"),
    path("accounts/login/", sign_in.ByPassword.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/link", sign_in.by_link, name="sign_in_link"),
    path("admin/", admin.site.urls),
    path("healthz", health, name="health"),
]

if settings.OIDC_ISSUER:
    from agentsite.accounts import oidc  # its libraries are slow to import

    urlpatterns += [
        path("accounts/oidc/", oidc.Start.as_view(), name="oidc_authentication_init"),
        path("accounts/oidc/callback/", oidc.Finish.as_view(), name="oidc_authentication_callback"),
    ]

# Not FORCE_SCRIPT_NAME: that holds only in a request, and streams also render on other threads.
if settings.AGENT_PREFIX:
    admin.site.site_url = f"{settings.AGENT_PREFIX}/"
    urlpatterns = [
        path(f"{settings.AGENT_PREFIX[1:]}/", include(urlpatterns)),
        path("healthz", health),
    ]
