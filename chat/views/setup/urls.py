from django.urls import path

from chat.views.setup import asking, providers, servers

urlpatterns = [
    path("setup/", providers.listing, name="setup"),
    path("setup/key", providers.paste_key, name="setup_key"),
    path("setup/add", providers.add, name="setup_add"),
    path("setup/provider/<slug:provider>/", providers.provider, name="setup_provider"),
    path("setup/provider/<slug:provider>/test", asking.test, name="setup_test"),
    path("setup/provider/<slug:provider>/models", asking.models, name="setup_models"),
    path("setup/provider/<slug:provider>/save/<slug:part>", providers.change, name="setup_change"),
    path("setup/servers/", servers.listing, name="setup_servers"),
    path("setup/servers/add", servers.add, name="setup_add_server"),
    # The file allows any name, even one with a slash.
    path("setup/servers/edit/<path:server>", servers.server, name="setup_server"),
    path("setup/servers/save/<path:server>", servers.save, name="setup_save_server"),
    path("setup/servers/remove/<path:server>", servers.remove, name="setup_remove_server"),
]
