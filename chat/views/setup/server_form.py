"""The form for an MCP server that has a URL."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from chat.conf import edit_mcp
from chat.conf.edit_mcp import ServerInfo, shown_url
from chat.views.setup.forms import MAX_LENGTH, NAME_TAKEN, SettingsForm, key_field, text_field


class ServerForm(SettingsForm):
    """Adds an MCP server or, given one, changes it."""

    shown = forms.CharField(widget=forms.HiddenInput, required=False)
    name = text_field(_("Name"), 40)
    url = text_field(_("Address"), MAX_LENGTH, attrs={"placeholder": "https://example.com/mcp"})
    transport = forms.ChoiceField(
        label=_("Transport"), choices=[("http", "Streamable HTTP"), ("sse", "SSE")]
    )
    key = key_field(required=False, help_text=_("If the server needs one."))
    header = text_field(
        _("Header for the key"),
        required=False,
        help_text=_("Left empty, the key is sent as Authorization: Bearer."),
    )
    no_headers = forms.BooleanField(label=_("Send no key or other header"), required=False)

    def __init__(self, server: ServerInfo | None = None, data: Any = None) -> None:
        super().__init__(data, auto_id="server-%s")
        self.server = server
        if not (server and server.header_names):
            del self.fields["no_headers"]
        if server:
            del self.fields["name"]
            shown = f"{server.transport} {server.url}"
            self.initial = {"url": server.url, "transport": server.transport, "shown": shown}
            self.fields["key"].help_text = _(
                "Left empty, the headers stay. A key replaces them. A new address needs it again."
            )

    def clear_secrets(self) -> None:
        """Some services put the key in the path, so a typed URL is shown only if it is plain."""
        if (url := self.data.get("url", "")) not in (self.initial.get("url"), shown_url(url)):
            self.data["url"] = ""

    def write(self, **values: Any) -> None:
        name = self.server.name if self.server else values["name"]
        if not self.server and any(each.name == name for each in edit_mcp.list_servers()):
            raise forms.ValidationError({"name": NAME_TAKEN})
        if self.server:
            self.refuse_if_stale(self.server.url)
        headers: dict[str, str] | None = {} if values.get("no_headers") else None
        if key := values["key"]:
            header = values["header"]
            bearer = f"Bearer {key.removeprefix('Bearer ')}"
            headers = {header: key} if header else {"Authorization": bearer}
        edit_mcp.save_server(
            name, url=values["url"], transport=values["transport"], headers=headers
        )
