from django.urls import path, re_path

from chat.api import files as api_files
from chat.api import routes as api
from chat.api.v1.urls import urlpatterns as v1_routes
from chat.views import approvals, compare, inspect, install, local_model, relayed, transfer
from chat.views.agents import documents, originals, trial, versions
from chat.views.agents import pages as agents
from chat.views.composer import accounts, last_model, picker, presets, prompt, tool_switches
from chat.views.conversation import actions, files, pages, sources, steps, stream, tool_calls
from chat.views.evaluations import actions as evaluating
from chat.views.evaluations import lists, report
from chat.views.http import scripts
from chat.views.http.hosting import hosted
from chat.views.ratings import cases, rate, reading
from chat.views.setup.urls import urlpatterns as setup_routes
from chat.views.shares.urls import urlpatterns as share_routes
from chat.views.sidebar import listing as sidebar
from chat.views.sidebar import organise, search

app_name = "chat"

page_routes = [
    path("", pages.home, name="home"),
    path("a/<str:name>/", pages.agent, name="agent"),
    path("new", actions.create, name="create"),
    path("cancel", actions.cancel, name="cancel"),
    path("steps-open", steps.keep_open, name="steps_open"),
    path("language", pages.language, name="language"),
    path("models", picker.models, name="models"),
    path("models/remember", last_model.remember, name="remember_model"),
    path("manifest.webmanifest", install.manifest, name="manifest"),
    path("local-model", local_model.state, name="local_model"),
    path("local-model/again", local_model.try_again, name="local_model_again"),
    path("servers", tool_switches.servers, name="servers"),
    path("mcp/connect", accounts.connect, name="mcp_connect"),
    path("mcp/disconnect", accounts.disconnect, name="mcp_disconnect"),
    path("mcp/callback/<slug:issuer>", accounts.callback, name="mcp_callback"),
    path("c/<uuid:id>/", pages.conversation, name="conversation"),
    path("list", sidebar.more, name="list"),
    path("organise", organise.change, name="organise"),
    path("organise/dialog", organise.dialog, name="organise_dialog"),
    path("organise/delete", organise.delete, name="delete_chosen"),
    path("folders/save", organise.save_folder, name="save_folder"),
    path("folders/delete", organise.delete_folder, name="delete_folder"),
    path("relayed/", relayed.listing, name="relayed"),
    path("search", search.search, name="search"),
    path("c/<uuid:id>/mark", sidebar.mark, name="mark"),
    path("c/<uuid:id>/title", sidebar.title, name="title"),
    path("c/<uuid:id>/rename", sidebar.rename, name="rename"),
    path("c/<uuid:id>/pin", sidebar.pin, name="pin"),
    path("c/<uuid:id>/send", actions.send, name="send"),
    path("c/<uuid:id>/cancel", actions.cancel, name="conversation_cancel"),
    path("c/<uuid:id>/stop", actions.stop, name="stop"),
    path("c/<uuid:id>/refresh", actions.refresh, name="refresh"),
    path("c/<uuid:id>/compact", actions.compact, name="compact"),
    path("c/<uuid:id>/tools", actions.tools, name="tools"),
    path("c/<uuid:id>/servers", tool_switches.servers, name="conversation_servers"),
    path("prompt", presets.dialog, name="prompt"),
    path("prompt/edit", prompt.dialog, name="edit_prompt"),
    path("prompt/save", prompt.save, name="save_prompt"),
    path("presets", presets.change, name="presets"),
    path("c/<uuid:id>/prompt", presets.dialog, name="conversation_prompt"),
    path("c/<uuid:id>/prompt/edit", prompt.dialog, name="conversation_edit_prompt"),
    path("c/<uuid:id>/prompt/save", prompt.save, name="conversation_save_prompt"),
    path("c/<uuid:id>/presets", presets.change, name="conversation_presets"),
    path("c/<uuid:id>/delete", actions.delete, name="delete"),
    path("c/<uuid:id>/older/<int:message_id>", pages.older, name="older"),
    path("c/<uuid:id>/newer/<int:message_id>", pages.newer, name="newer"),
    path("c/<uuid:id>/meter", pages.meter, name="meter"),
    path("c/<uuid:id>/busy", pages.busy, name="busy"),
    path("c/<uuid:id>/edit/<int:message_id>", actions.edit, name="edit"),
    path("c/<uuid:id>/retry/<int:message_id>", actions.retry, name="retry"),
    path("c/<uuid:id>/continue/<int:message_id>", actions.resume, name="continue"),
    path("c/<uuid:id>/branch/<int:message_id>", actions.branch, name="branch"),
    path("c/<uuid:id>/compare/<int:message_id>", compare.menu, name="compare_menu"),
    path("c/<uuid:id>/compare/<int:message_id>/ask", compare.ask, name="compare"),
    path("c/<uuid:id>/comparison/<int:run_id>/", compare.comparison, name="comparison"),
    path("c/<uuid:id>/comparison/<int:run_id>/choose", compare.decide, name="choose_answer"),
    path("c/<uuid:id>/tool/<int:tool_call_id>/decide", tool_calls.decide, name="decide"),
    path("c/<uuid:id>/tool/<int:tool_call_id>/result", tool_calls.result, name="result"),
    path("c/<uuid:id>/source/<int:tool_call_id>/<slug:source_id>", sources.source, name="source"),
    path("c/<uuid:id>/tool/<int:tool_call_id>/catch-up", tool_calls.catch_up, name="catch_up"),
    path("c/<uuid:id>/tool/<int:tool_call_id>/take-back", tool_calls.take_back, name="take_back"),
    path(
        "c/<uuid:id>/tool/<int:tool_call_id>/file/<int:position>", files.returned, name="tool_file"
    ),
    path(
        "c/<uuid:id>/tool/<int:tool_call_id>/rows/<int:position>",
        files.first_rows,
        name="first_rows",
    ),
    path("c/<uuid:id>/always-allowed", tool_calls.always_allowed, name="always_allowed"),
    path("approvals/", approvals.waiting, name="approvals"),
    path("approvals/count", approvals.count, name="approvals_count"),
    path("approvals/<int:tool_call_id>", approvals.decide, name="approve"),
    path("agents/", agents.listing, name="agents"),
    path("agents/new", agents.new, name="agent_new"),
    path("agents/create", agents.create, name="agent_create"),
    path("agents/try", trial.try_draft, name="agent_try_new"),
    path("agents/<slug:name>/", agents.edit, name="agent_edit"),
    path("agents/<slug:name>/save", agents.save, name="agent_save"),
    path("agents/<slug:name>/try", trial.try_draft, name="agent_try"),
    path("agents/<slug:name>/delete", agents.delete, name="agent_delete"),
    path("agents/<slug:name>/versions/", versions.listing, name="agent_versions"),
    path("agents/<slug:name>/versions/<int:number>", versions.version, name="agent_version"),
    path("agents/<slug:name>/restore/<int:number>", versions.restore, name="agent_restore"),
    path("agents/<slug:name>/documents/", documents.listing, name="agent_documents"),
    path("agents/<slug:name>/documents/add", documents.add, name="agent_add_documents"),
    path("agents/<slug:name>/documents/remove", documents.remove, name="agent_remove_documents"),
    path("agents/<slug:name>/document/<slug:version>", originals.document, name="document"),
    path("c/<uuid:id>/rate/<int:message_id>", rate.dialog, name="rate"),
    path("c/<uuid:id>/rate/<int:message_id>/save", rate.save, name="save_rating"),
    path("c/<uuid:id>/rate/<int:message_id>/withdraw", rate.withdraw, name="withdraw_rating"),
    path("ratings/<int:rating_id>/", reading.branch, name="rating"),
    path("ratings/<int:rating_id>/file/<slug:digest>", reading.file, name="rating_file"),
    path("ratings/<int:rating_id>/case", cases.from_rating, name="rating_case"),
    path("agents/<slug:name>/ratings/", reading.listing, name="agent_ratings"),
    path("agents/<slug:name>/cases/", cases.listing, name="agent_cases"),
    path("agents/<slug:name>/cases/new", cases.edit, name="agent_new_case"),
    path("agents/<slug:name>/cases/create", cases.save, name="agent_create_case"),
    path("agents/<slug:name>/cases/suite.zip", cases.download, name="agent_suite"),
    path("agents/<slug:name>/cases/<int:case_id>/", cases.edit, name="agent_case"),
    path("agents/<slug:name>/cases/<int:case_id>/save", cases.save, name="agent_save_case"),
    path("agents/<slug:name>/cases/<int:case_id>/delete", cases.delete, name="agent_delete_case"),
    path("agents/<slug:name>/evaluations/", lists.of_agent, name="agent_evaluations"),
    path("agents/<slug:name>/evaluate", evaluating.evaluate_version, name="agent_evaluate"),
    path("agents/<slug:name>/draft", evaluating.evaluate_draft, name="agent_evaluate_draft"),
    path("evaluations/", lists.of_user, name="evaluations"),
    path("evaluations/<uuid:evaluation_id>/", report.report, name="evaluation"),
    path("evaluations/<uuid:evaluation_id>/<int:result_id>", report.case, name="evaluation_case"),
    path("evaluations/<uuid:evaluation_id>/stop", evaluating.stop, name="evaluation_stop"),
    path("evaluations/<uuid:evaluation_id>/resume", evaluating.resume, name="evaluation_resume"),
    path("evaluations/<uuid:evaluation_id>/delete", evaluating.delete, name="evaluation_delete"),
    *setup_routes,
    *share_routes,
    path("transfer", transfer.transfer, name="transfer"),
    path("import", transfer.upload, name="import"),
    path("import/progress", transfer.progress, name="import_progress"),
    path("export", transfer.export_all, name="export_all"),
    path("c/<uuid:id>/export", transfer.export, name="export"),
    path("c/<uuid:id>/file/<int:message_id>/<int:position>", files.attached, name="file"),
    path("c/<uuid:id>/stream", stream.stream, name="stream"),
    path("c/<uuid:id>/inspect/<int:message_id>", inspect.message, name="inspect"),
    path("c/<uuid:id>/inspect/run/<int:run_id>", inspect.run, name="inspect_run"),
    path("c/<uuid:id>/inspect/call/<int:call_id>", inspect.model_call, name="inspect_call"),
]

api_routes = [
    path("api/create_context", api.create_context),
    path("api/get_context", api.get_context),
    path("api/delete_context", api.delete_context),
    path("api/chat", api.chat),
    path("api/stream_chat", api.stream_chat),
    path("api/stop", api.stop),
    path("api/approve", api.approve),
    path("c/<uuid:id>/files/<slug:digest>/<str:name>", api_files.download, name="linked_file"),
]

htmx = path("htmx.js", scripts.htmx, name="htmx")
font = path("maths.ttf", scripts.maths_font, name="maths_font")

urlpatterns = hosted(
    [*page_routes, htmx, font, *api_routes, re_path("^api/", api.unknown), *v1_routes]
)
