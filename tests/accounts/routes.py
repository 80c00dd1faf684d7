"""Every route of the site, and what it is meant to be. A new one has to be entered here."""

import re
from dataclasses import dataclass

from django.apps import apps
from django.contrib import admin
from django.urls import URLResolver, get_resolver

PUBLIC = {
    "login": {"GET", "POST"},
    "logout": {"POST"},
    "sign_in_link": {"GET"},
    "health": {"GET"},
    "chat:htmx": {"GET"},
    "chat:maths_font": {"GET"},
    "chat:manifest": {"GET"},
    "oidc_authentication_init": {"GET"},
    "oidc_authentication_callback": {"GET"},
}
READS = """
    chat:share chat:shares
    chat:agents chat:agent_new chat:agent_edit chat:agent_versions chat:agent_version
    chat:edit_prompt chat:conversation_edit_prompt
    chat:organise_dialog
    chat:agent_documents chat:document chat:linked_file
    account chat:home chat:models chat:servers chat:conversation chat:list chat:search chat:mark
    chat:title chat:conversation_servers chat:prompt chat:conversation_prompt chat:older chat:newer
    chat:meter chat:result chat:transfer chat:import_progress chat:export_all chat:export chat:file
    chat:approvals chat:approvals_count chat:always_allowed chat:source
    chat:compare_menu chat:comparison
    chat:tool_file chat:first_rows chat:relayed chat:mcp_callback
    chat:agent_evaluations chat:evaluations chat:evaluation chat:evaluation_case
    chat:rate chat:rating chat:rating_file chat:agent_ratings
    chat:agent_cases chat:agent_new_case chat:agent_case chat:agent_suite
    chat:stream chat:inspect chat:inspect_run chat:inspect_call chat:busy chat:agent
    chat:local_model
"""
WRITES = """
    chat:create_share chat:revoke_share
    chat:agent_create chat:agent_save chat:agent_try chat:agent_try_new chat:agent_restore
    chat:agent_delete chat:agent_add_documents chat:agent_remove_documents
    set_password create_token revoke_token chat:create chat:rename chat:pin chat:send chat:stop
    chat:compact chat:tools chat:presets chat:conversation_presets chat:delete chat:edit chat:retry
    chat:approve chat:catch_up chat:take_back chat:mcp_connect chat:mcp_disconnect
    chat:organise chat:delete_chosen chat:save_folder chat:delete_folder
    chat:agent_evaluate chat:agent_evaluate_draft chat:steps_open
    chat:evaluation_stop chat:evaluation_resume chat:evaluation_delete
    chat:compare chat:choose_answer chat:refresh
    chat:save_rating chat:withdraw_rating chat:rating_case
    chat:agent_create_case chat:agent_save_case chat:agent_delete_case
    chat:continue chat:branch chat:decide chat:import chat:language chat:cancel
    chat:save_prompt chat:conversation_save_prompt chat:conversation_cancel
    chat:local_model_again chat:remember_model
"""
# For superusers. They are tried in tests/setup, where the files that they write are a test's own.
SETUP_READS = "setup setup_provider setup_models setup_servers setup_server"
SETUP_WRITES = """
    setup_key setup_add setup_change setup_add_server setup_save_server setup_remove_server
"""
# For whoever has the link. They are tried in tests/shares too.
SHARED_READS = "chat:shared chat:shared_file chat:shared_source"
API = "create_context get_context delete_context chat stream_chat stop approve"
FOR_ALL_STAFF = "index login logout password_change password_change_done jsi18n"
FOR_SOME_STAFF = """
    autocomplete view_on_site app_list auth_user_password_change
    chat_conversation_overview chat_conversation_rerun chat_conversation_compare
"""
MODEL_PAGES = ("changelist", "add", "history", "delete", "change")


@dataclass(frozen=True)
class Route:
    name: str  # or its pattern, if it has none
    pattern: str

    @property
    def parameters(self):
        return re.findall(r"<(?:\w+:)?(\w+)>", self.pattern)

    def address(self, values):
        plain = re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", self.pattern)
        plain = plain.replace("^", "").replace("$", "")
        return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda found: str(values[found[1]]), plain)


def kinds():
    known = dict.fromkeys(PUBLIC, "public")
    known |= dict.fromkeys(READS.split(), "read") | dict.fromkeys(WRITES.split(), "write")
    known |= {f"chat:{name}": "setup read" for name in SETUP_READS.split()}
    known |= {f"chat:{name}": "setup write" for name in SETUP_WRITES.split()}
    known |= dict.fromkeys(SHARED_READS.split(), "shared read")
    known["chat:copy_share"] = "shared write"
    known["chat:setup_test"] = "setup test"
    known |= {f"api/{name}": "api" for name in API.split()} | {"^api/": "no such api"}
    known |= dict.fromkeys(["v1/models", "v1/models/<path:model>"], "v1 read")
    known |= {"v1/chat/completions": "v1 write", "^v1/": "no such api"}
    known |= {f"admin:{name}": "all staff" for name in FOR_ALL_STAFF.split()}
    known |= {f"admin:{name}": "some staff" for name in FOR_SOME_STAFF.split()}
    known["admin/(?P<url>.*)$"] = "some staff"
    for model in filter(admin.site.is_registered, apps.get_models()):
        app, name = model._meta.app_label, model._meta.model_name
        known |= {f"admin:{app}_{name}_{page}": "some staff" for page in MODEL_PAGES}
        known[f"admin/{app}/{name}/<path:object_id>/"] = "some staff"
    return known


def walk(patterns=None, prefix="", namespace=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            inner = f"{namespace}{entry.namespace}:" if entry.namespace else namespace
            yield from walk(entry.url_patterns, pattern, inner)
        else:
            yield Route(namespace + entry.name if entry.name else pattern, pattern)


def routes(*wanted):
    known = kinds()
    return [route for route in walk() if known[route.name] in wanted]
