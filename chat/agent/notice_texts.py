"""The English of each notice, by its code.

Codes and the names of parameters are stored, so a released one keeps its meaning. The wording
may change: stored notices keep their English, and are translated as the new wording is.
"""


def gettext_noop(text: str) -> str:
    """Marks a text for `makemessages`, without importing Django."""
    return text


TEXTS = {
    # Why run_python is not offered
    "sandbox_needs_linux": gettext_noop(
        "run_python is not available: its sandbox needs Linux on x86-64 or ARM64. Run agentsite "
        "in WSL 2 on Windows, or in a Linux virtual machine on macOS."
    ),
    "sandbox_needs_bubblewrap": gettext_noop(
        "run_python is not available: install bubblewrap 0.8 or newer (apt install bubblewrap), "
        "and restart."
    ),
    "sandbox_needs_packages": gettext_noop(
        "run_python is not available: install agentsite's analysis extra (in its folder, pip "
        "install '.[analysis]'), and restart."
    ),
    "sandbox_refused": gettext_noop(
        "run_python is not available: its sandbox did not start (%(error)s). It needs bubblewrap "
        "0.8 or newer, and a system that allows user namespaces, which Docker and Ubuntu restrict. "
        "docs/code.md says how to allow them."
    ),
    # Why a case failed, or could not be judged
    "answer_unfinished": gettext_noop("The answer was not finished."),
    "answer_is_empty": gettext_noop("The final answer is empty."),
    "no_tool": gettext_noop("no tool"),
    "tool_not_called": gettext_noop("It should call %(name)s, and called %(called)s."),
    "tool_forbidden": gettext_noop("It called %(name)s, which it should not."),
    "tool_no_longer_called": gettext_noop(
        "It no longer calls %(name)s, as the recorded turn did. It called %(called)s."
    ),
    "tool_newly_called": gettext_noop("It called %(name)s, which the recorded turn did not."),
    "text_missing": gettext_noop("The answer should contain “%(text)s”."),
    "text_forbidden": gettext_noop("The answer should not contain “%(text)s”."),
    "check_failed": gettext_noop("The check %(name)s failed."),
    "check_raised": gettext_noop("The check %(name)s raised an error: %(cause)s"),
    "check_returned": gettext_noop(
        "The check %(name)s returned a value of type %(kind)s. Return True or None to pass, and "
        "False or a reason to fail."
    ),
    "check_timed_out": gettext_noop("The check %(name)s did not end within %(seconds)s s."),
    "rubric_not_judged": gettext_noop(
        "The case has a rubric, and there is no judge. Choose a judge model."
    ),
    "rubric_not_met": gettext_noop(
        "The judge finds that the answer does not meet the rubric. %(reason)s"
    ),
    "answer_worse": gettext_noop(
        "In both orders, the judge finds the new answer (B) worse than the recorded one (A). "
        "%(reason)s"
    ),
    "cases_undecided": gettext_noop(
        "Cases in which the judge's verdict changed with the order of the answers: %(count)s. "
        "That counts as a tie, and does not show that they are no worse."
    ),
    "judge_undecided": gettext_noop(
        "The judge preferred the recorded answer in only one of the two orders, which counts as a "
        "tie."
    ),
    "verdict_unreadable": gettext_noop(
        "The judge gave no verdict that can be read. Try again, or choose a stronger judge model."
    ),
    "too_long_to_judge": gettext_noop(
        "The question, answers and rubric do not fit the judge, which has room for %(tokens)s "
        "tokens and %(characters)s characters (AGENT_MAX_MESSAGE_LENGTH). Choose a judge model "
        "with a larger window, or raise that limit."
    ),
    # Why a message or an action is refused
    "message_empty": gettext_noop("The message is empty."),
    "message_too_many_tokens": gettext_noop(
        "The message is about %(size)s tokens long, and the limit is %(limit)s: the model's "
        "window of %(window)s also holds the prompt, the tools and the answer. Shorten it, or "
        "choose a model with a larger window."
    ),
    "prompt_too_many_tokens": gettext_noop(
        "The system prompt and the tools are about %(size)s tokens long, and this model has room "
        "for %(room)s. Shorten the prompt, switch tools off, or choose a model with a larger "
        "window."
    ),
    "message_too_long": gettext_noop(
        "The message has %(length)s characters; the limit is %(limit)s (AGENT_MAX_MESSAGE_LENGTH)."
    ),
    "daily_limit": gettext_noop(
        "You have reached today's spending limit of $%(limit)s (AGENT_MAX_DAILY_USD). It starts "
        "again at midnight UTC."
    ),
    "runs_per_minute_limit": gettext_noop(
        "You have reached the limit of %(limit)s answers a minute (AGENT_MAX_RUNS_PER_MINUTE). "
        "Try again in %(seconds)s s."
    ),
    "live_runs_limit": gettext_noop(
        "You have reached the limit of %(limit)s answers at once (AGENT_MAX_LIVE_RUNS). Wait for "
        "one to end, or stop one."
    ),
    "conversation_busy": gettext_noop(
        "The conversation was busy with another answer. Try again when it has ended."
    ),
    "conversation_moved_on": gettext_noop("The conversation has moved on since that answer."),
    "conversation_deleted": gettext_noop("This conversation has been deleted."),
    "no_such_message": gettext_noop("That message is not in this conversation."),
    "no_such_question": gettext_noop("That question is not in this conversation."),
    "no_such_call": gettext_noop("This conversation has no tool call with that id."),
    "nothing_recorded": gettext_noop(
        "No finished call of yours is recorded. Send the request once without Agentsite-Replay."
    ),
    "not_recorded": gettext_noop(
        "No finished call has an equal request. The nearest, in conversation %(conversation)s, "
        "differs %(difference)s"
    ),
    "no_question_before": gettext_noop("There is no question before that message."),
    "reason_too_long": gettext_noop("The reason is longer than the limit of %(limit)s characters."),
    "evaluation_is_read_only": gettext_noop(
        "This conversation is part of an evaluation, and can only be read."
    ),
    "relayed_is_read_only": gettext_noop(
        "A program made this conversation through /v1/. Here it can only be read."
    ),
    "nothing_to_rerun": gettext_noop("The conversation has no message to ask again."),
    "not_a_model_name": gettext_noop("%(name)s is not the name of a model."),
    "rerun_of_local_model": gettext_noop(
        "A rerun cannot choose the local model. Set AGENT_MODEL instead."
    ),
    "no_cases": gettext_noop("There is no case to evaluate."),
    "case_name_twice": gettext_noop("Two cases are named “%(name)s”."),
    "rubric_without_judge": gettext_noop(
        "The case “%(name)s” has a rubric, which needs a judge model."
    ),
    "too_many_attempts": gettext_noop(
        "An evaluation asks each case at least once, and at most %(limit)s questions in all."
    ),
    "model_cannot_be_chosen": gettext_noop(
        "%(model)s cannot be chosen: name a model of a configured provider."
    ),
    "evaluation_document": gettext_noop("The document %(name)s cannot be used. %(problem)s"),
    "document_name_twice": gettext_noop("Another one has the same name."),
    "evaluation_is_running": gettext_noop("This evaluation is running already."),
    "evaluation_deleted": gettext_noop("This evaluation has been deleted."),
    "case_deleted": gettext_noop("The case was deleted before it was asked."),
    "case_not_answered": gettext_noop("The run ended without an answer."),
    "case_crashed": gettext_noop("The case could not be evaluated (%(kind)s). The log says why."),
    "judge_not_answered": gettext_noop("The judge gave no whole answer."),
    "evaluated_version": gettext_noop("Version %(number)s"),
    "evaluated_draft": gettext_noop("Draft"),
    "evaluated_changes": gettext_noop("%(subject)s: %(changes)s"),
    "one_more_change": gettext_noop("%(first)s, %(next)s"),
    "changed_instructions": gettext_noop("new instructions"),
    "changed_tools": gettext_noop("other tools"),
    "changed_thinking": gettext_noop("other thinking"),
    "changed_temperature": gettext_noop("another temperature"),
    "no_such_agent": gettext_noop("No agent of that name is yours or shared with you."),
    "other_agent": gettext_noop(
        "This conversation is not with the agent %(agent)s. Begin a new one to ask that agent."
    ),
    "agent_model_missing": gettext_noop(
        "The agent %(agent)s cannot answer with %(model)s, whose provider is not configured. "
        "Choose another model, or have that provider set up."
    ),
    "provider_not_configured": gettext_noop("The provider %(name)s is not configured."),
    "choose_local_provider": gettext_noop("Set AGENT_PROVIDER=local."),
    "set_provider_key": gettext_noop("Set %(key)s in %(place)s."),
    "environment_or_settings": gettext_noop("the environment or Django's settings"),
    "give_base_url": gettext_noop("Give its base_url under [providers.%(name)s] in %(file)s."),
    "shutting_down": gettext_noop("The server is shutting down. Try again in a moment."),
    "call_not_waiting": gettext_noop("That call is not waiting for approval."),
    "call_allowed_already": gettext_noop("That call was allowed already."),
    "call_denied_already": gettext_noop("That call was denied already."),
    "not_approver": gettext_noop(
        "Only someone with the permission %(permission)s can decide that call."
    ),
    "no_always_with_approver": gettext_noop(
        "A tool that has an approver cannot be always allowed. Decide each call."
    ),
    "asker_inactive": gettext_noop("The asker's account is inactive, so the call was not run."),
    "asker_overspent": gettext_noop(
        "The asker has reached their spending limit for today, so the call still waits. Decide it "
        "tomorrow, or once the limit is raised."
    ),
    "run_model_missing": gettext_noop(
        "The provider of this run's model is no longer configured, so the call still waits. Have "
        "it set up again, or have the asker stop the run."
    ),
    "asker_busy": gettext_noop(
        "The asker has reached their limit on runs for the moment, so the call still waits. Try "
        "again in a minute."
    ),
    "not_stored": gettext_noop(
        "The database could not be written (%(cause)s). Check it and the free disk space."
    ),
    "disk_full": gettext_noop(
        "The server's disk is full, so nothing new can be stored. Delete conversations that you no "
        "longer need, or have space freed there: `agentsite doctor` says how."
    ),
    # Why an answer or a run ended early
    "stopped": gettext_noop("Stopped."),
    "calls_passed_over": gettext_noop("Stopped: the conversation went on without these calls."),
    "interrupted": gettext_noop(
        "Interrupted: the program went down before the answer was finished."
    ),
    "token_limit": gettext_noop("The answer was cut off: the model reached its token limit."),
    "window_full": gettext_noop(
        "The answer was cut off: the conversation has filled the model's window."
    ),
    "filtered": gettext_noop("The provider's content filter ended the answer."),
    "model_refused": gettext_noop("The model refused to answer."),
    "no_answer": gettext_noop("The model finished without an answer. Try again."),
    "call_as_text": gettext_noop(
        "The model wrote a tool call as text, so nothing was run. Try again."
    ),
    "calls_not_run": gettext_noop("Its tool calls were not run."),
    "turn_paused": gettext_noop(
        "The provider paused a long turn before its end. Ask the model to go on."
    ),
    "schema_not_met": gettext_noop(
        "The provider could not make the answer fit its schema. Try again."
    ),
    "ended_early": gettext_noop("The provider ended the answer early (%(reason)s)."),
    "step_limit": gettext_noop(
        "The model was still calling tools at the step limit of %(limit)s, so the run ended here. "
        "Continue it, or raise AGENT_MAX_STEPS."
    ),
    "same_call_failed": gettext_noop(
        "The model made the same call to %(tool)s %(count)s times and it failed each time, so the "
        "run ended here. Tell it what to do differently, or fix the tool."
    ),
    "run_not_stored": gettext_noop(
        "The database could not be written (%(cause)s), so the run was ended. Check the free disk "
        "space and the database, then continue."
    ),
    "run_disk_full": gettext_noop(
        "The server's disk filled up, so the run was ended. Delete conversations that you no "
        "longer need, or have space freed there, then continue."
    ),
    "run_crashed": gettext_noop("The run hit a bug (%(kind)s). The server's log has the details."),
    # Compaction
    "nothing_to_compact": gettext_noop("There is nothing to compact yet."),
    "not_compacted": gettext_noop("The conversation was not compacted."),
    "no_summary": gettext_noop("The model wrote no summary."),
    "summary_cut_off": gettext_noop("The summary was cut off by the token limit."),
    "history_dropped": gettext_noop(
        "%(provider)s is dropping history without saying so: the request grew, but it read only "
        "%(count)s tokens. Raise %(setting)s on that server, or set "
        "AGENT_CONTEXT_WINDOW=%(window)s so that old turns are summarised instead."
    ),
    # What a request lacked
    "withheld": gettext_noop(
        "Messages and tool results withheld from %(provider)s, since its moderation refused them: "
        "%(count)s. They are still here, and another provider would be sent them."
    ),
    "tools_over_limit": gettext_noop(
        "%(provider)s takes at most %(limit)s tools, so these were left out: %(names)s. To use one "
        "of them, switch others off."
    ),
    "tools_not_offered": gettext_noop(
        "These tools were asked for but left out: %(names)s. The agent lacks them, or the user "
        "may not use them or has switched them off."
    ),
    "temperature_not_taken": gettext_noop("The temperature was left out, as %(model)s takes none."),
    "temperature_while_thinking": gettext_noop(
        "The temperature was left out, as %(model)s takes none while it thinks."
    ),
    "temperature_lowered": gettext_noop(
        "The temperature was lowered to %(most)s, the highest that %(model)s takes."
    ),
    "pictures_over_limit": gettext_noop(
        "Pictures left out, since %(provider)s takes only so many in one request: %(count)s. The "
        "newest messages keep theirs. Attach one again for the model to see it."
    ),
    "pictures_unseen": gettext_noop("%(model)s reads only text, and was not shown the pictures."),
    # What `doctor` and the page's Test find out about a provider
    "model_answers": gettext_noop("%(model)s answers"),
    "models_listed": gettext_noop("Chat models in its list: %(count)s"),
    "no_model_list": gettext_noop(
        "No model list (%(cause)s), so the picker has the configured models"
    ),
    "list_timed_out": gettext_noop("no answer in %(seconds)s seconds"),
    "list_unreachable": gettext_noop("the connection failed"),
    "list_too_large": gettext_noop("the answer is too large"),
    "not_a_model_list": gettext_noop("the answer is not a list of models"),
    "no_model_to_offer": gettext_noop(
        "It has no model to offer. Check its address and key, and name a model for it in %(file)s."
    ),
    "only_embeds": gettext_noop("It is set up for search by meaning, and has no chat model"),
    # A provider's errors. `status` is empty, or such as " (HTTP 401)".
    "quote": gettext_noop("It said: %(words)s"),
    "key_refused": gettext_noop("%(provider)s refused the API key%(status)s. Check %(setting)s."),
    "rate_limited": gettext_noop(
        "%(provider)s is limiting requests%(status)s. Wait a little and try again."
    ),
    "no_balance": gettext_noop(
        "%(provider)s says that the account has no balance or quota left%(status)s. Top it up and "
        "try again."
    ),
    "overflow": gettext_noop(
        "%(provider)s says that the conversation is too long for this model%(status)s. Set "
        "AGENT_CONTEXT_WINDOW to its real window, or choose a model with a larger one."
    ),
    "moderated": gettext_noop(
        "%(provider)s refused the conversation in its moderation%(status)s. Send another message "
        "to go on without the text that was new to it, or edit the question."
    ),
    "started_without_tools": gettext_noop(
        "%(provider)s cannot use tools as it was started%(status)s. Restart it with the flags "
        "that it names."
    ),
    "request_over_rate": gettext_noop(
        "%(provider)s allows this account fewer tokens a minute than this one request "
        "has%(status)s. Send less, switch some tools off, or raise the account's limit."
    ),
    "answer_over_rate": gettext_noop(
        "%(provider)s allows this account fewer tokens a minute than one answer may "
        "have%(status)s. Set this model's max_tokens in providers.toml below that limit."
    ),
    "too_many_pictures": gettext_noop(
        "%(provider)s takes fewer pictures than this request has%(status)s. Start a new "
        "conversation with fewer, or lower this model's max_pictures in providers.toml."
    ),
    "request_too_large": gettext_noop(
        "%(provider)s, or a proxy before it, takes no request of this many bytes%(status)s. Start "
        "a new conversation, or in providers.toml lower this model's picture_bytes (for pictures) "
        "or window (for text)."
    ),
    "relayed_overflow": gettext_noop(
        "%(provider)s says that the request is too long for this model%(status)s. Send less, or "
        "choose a model with a larger window."
    ),
    "relayed_moderated": gettext_noop(
        "%(provider)s refused the request in its moderation%(status)s."
    ),
    "relayed_answer_over_rate": gettext_noop(
        "%(provider)s allows this account fewer tokens a minute than one answer may "
        "have%(status)s. Send a max_tokens below that limit."
    ),
    "relayed_too_many_pictures": gettext_noop(
        "%(provider)s takes fewer pictures than this request has%(status)s. Send fewer."
    ),
    "relayed_request_too_large": gettext_noop(
        "%(provider)s, or a proxy before it, takes no request of this many bytes%(status)s. Send "
        "less text, or smaller pictures."
    ),
    "relayed_unknown_model": gettext_noop(
        "%(provider)s does not know this model%(status)s. GET /v1/models lists them."
    ),
    "server_fault": gettext_noop(
        "%(provider)s reported a fault of its own%(status)s. Try again in a moment."
    ),
    "unknown_model": gettext_noop(
        "%(provider)s does not know this model%(status)s. Choose another, or check AGENT_MODEL."
    ),
    "model_without_tools": gettext_noop(
        "%(provider)s does not offer tools with this model%(status)s. Choose another model."
    ),
    "tool_call_refused": gettext_noop(
        "%(provider)s refused a tool call that the model wrote%(status)s. Try again, or choose "
        "another model."
    ),
    "no_endpoint": gettext_noop(
        "%(provider)s has no chat endpoint at this address%(status)s. Check AGENT_BASE_URL and "
        "AGENT_MODEL."
    ),
    "access_denied": gettext_noop(
        "%(provider)s denied access%(status)s. Check that the key may use this model from here."
    ),
    "request_refused": gettext_noop(
        "%(provider)s refused the request%(status)s. Its words below say what to change."
    ),
    "provider_error": gettext_noop(
        "%(provider)s reported an error%(status)s. Try again, or choose another model."
    ),
    "bad_stream": gettext_noop("%(provider)s sent %(fault)s. Try again."),
    "not_a_stream": gettext_noop(
        "%(provider)s answered with %(kind)s that is not an event stream. Check AGENT_BASE_URL. "
        "It said: %(words)s"
    ),
    "stream_cut_off": gettext_noop(
        "%(provider)s's stream stopped early, so the answer is cut off. Try again."
    ),
    # A fault of the connection is recorded without the provider's name, which comes before it.
    "embedding_slow": gettext_noop("%(provider)s sent no vectors within %(count)s seconds."),
    "embedding_refused": gettext_noop("%(provider)s refused to embed a text (HTTP %(status)s)."),
    "no_embedding_model": gettext_noop(
        "%(provider)s has no such embedding model at this address (HTTP %(status)s). Check "
        "AGENT_EMBEDDING_MODEL."
    ),
    "embedding_overspent": gettext_noop(
        "The agent's owner has reached today's spending limit (AGENT_MAX_DAILY_USD), so new "
        "passages wait until midnight UTC."
    ),
    "not_vectors": gettext_noop(
        "%(provider)s did not answer with a vector for each text. Check AGENT_EMBEDDING_MODEL."
    ),
    "connection_fault": gettext_noop("%(provider)s %(fault)s"),
    "silent": gettext_noop(
        "sent no data for %(count)s seconds, so the call was ended. Try again, or raise "
        "AGENT_IDLE_TIMEOUT."
    ),
    "connection_broken": gettext_noop(
        "broke the connection (%(cause)s), so the answer is cut off. Try again."
    ),
    "unreachable": gettext_noop(
        "could not be reached at %(address)s: %(cause)s. Check the network, any proxy and "
        "AGENT_BASE_URL."
    ),
    "connection_refused": gettext_noop("the connection was refused"),
    "connection_timed_out": gettext_noop("no answer came in time"),
    "reasoning_repeats": gettext_noop(
        "repeated one passage of its reasoning over and over, so the call was ended. Try again, "
        "or ask in other words."
    ),
    "reply_too_large": gettext_noop(
        "sent a reply of more than %(size)s MB, so the call was ended. Try again, or raise "
        "AGENT_MAX_REPLY_MB."
    ),
    "frame_too_large": gettext_noop(
        "sent a frame of more than %(size)s MB, so the call was ended. Try again, or raise "
        "AGENT_MAX_FRAME_MB."
    ),
    # Why an MCP server is down
    "mcp_timed_out": gettext_noop("it did not answer in time"),
    "mcp_breaks_protocol": gettext_noop("its %(message)s breaks the protocol at %(place)s"),
    "mcp_wrong_type": gettext_noop(
        'it answered HTTP 405; check its "url", and whether its "type" is "sse"'
    ),
    "mcp_status": gettext_noop('it answered HTTP %(status)s; check its "%(key)s"'),
    "mcp_unreachable": gettext_noop(
        'the request failed (%(cause)s); check its "url" and that it is running'
    ),
    "mcp_not_started": gettext_noop(
        'it cannot be started (%(cause)s); check that "command" names one program, "args" holds '
        'the rest, and "cwd" exists'
    ),
    "mcp_error_code": gettext_noop("it answered with the error code %(number)s; see %(log)s"),
    "mcp_ended": gettext_noop("its process ended or does not speak MCP; see %(log)s"),
    "mcp_bad_authorization_url": gettext_noop("its authorization address is not http or https"),
    # What is wrong with .env, providers.toml or mcp.json
    "fault_at": gettext_noop("%(place)s: %(fault)s"),
    "sentence": gettext_noop("%(text)s."),
    "setting_in_file": gettext_noop("%(setting)s in %(path)s"),
    "settings_unreadable": gettext_noop("%(path)s cannot be read: %(cause)s."),
    "settings_not_utf8": gettext_noop(
        "%(path)s is not UTF-8 text (Windows PowerShell's > writes UTF-16). Save it as UTF-8."
    ),
    "settings_too_large": gettext_noop("%(path)s is larger than 1 MB."),
    "settings_bad_toml": gettext_noop(
        "%(path)s is not valid TOML: %(cause)s. Look there for missing or curly quotes, a "
        "non-breaking space, or a line that is not a setting."
    ),
    "setting_unknown": gettext_noop("%(place)s is not a setting."),
    "setting_not_a_table": gettext_noop("%(place)s must be a table."),
    "setting_missing": gettext_noop("%(place)s is missing."),
    "env_bad_line": gettext_noop("%(path)s, line %(number)s: write it as NAME=value."),
    "providers_no_keys": gettext_noop(
        "Keys do not belong in this file. Put it in .env, and name its variable in key_variable."
    ),
    "providers_bad_models": gettext_noop("It must be a list of names, or a table for each model."),
    "providers_bad_variable": gettext_noop("It must be a name in capitals, such as WORK_API_KEY."),
    "providers_bad_header": gettext_noop(
        "A header must be one line of ASCII, with no space in its name."
    ),
    "providers_body_header": gettext_noop("%(name)s describes the body, and cannot be changed."),
    "providers_bad_name": gettext_noop("Spell %(name)s with up to 40 of a-z, 0-9, - and _."),
    "providers_sections": gettext_noop(
        "Each provider's settings go under a line such as [providers.work]."
    ),
    "provider_settings": gettext_noop("A provider has: %(names)s."),
    "model_settings": gettext_noop(
        "A model has: %(names)s. Put its name in quotes if it holds a dot."
    ),
    "price_settings": gettext_noop("A price has: %(names)s."),
    "providers_not_local": gettext_noop(
        "%(path)s: the local model is set with AGENT_MODEL, not here."
    ),
    "providers_bad_profile": gettext_noop(
        "%(path)s: providers.%(name)s.profile must be one of: %(kinds)s."
    ),
    "providers_bad_protocol": gettext_noop(
        "For %(name)s, %(setting)s must be %(protocols)s, or be left out."
    ),
    "one_or_other": gettext_noop("%(one)s or %(other)s"),
    "providers_unknown_default": gettext_noop(
        "AGENT_PROVIDER is %(name)s, which is not one of: %(names)s."
    ),
    "providers_whose_key": gettext_noop(
        "AGENT_API_KEY is set. Set AGENT_PROVIDER to say whose it is."
    ),
    "providers_bad_address": gettext_noop(
        "Set %(setting)s to the http:// or https:// address of %(name)s."
    ),
    "providers_secret_address": gettext_noop(
        "%(setting)s is stored with each call, so it cannot hold a password or a query. Put the "
        "key in %(place)s."
    ),
    "providers_key_variable": gettext_noop("the variable that key_variable names"),
    "providers_no_model": gettext_noop("Set %(setting)s to the model to use at %(name)s."),
    "providers_variable_unset": gettext_noop(
        "%(path)s: the variable that providers.%(name)s.key_variable names is not set. Add it to "
        ".env, or remove that line if the server needs no key."
    ),
    "providers_bad_key": gettext_noop(
        "The key for %(name)s holds a space or a character that is not ASCII, such as a curly "
        "quote. Copy it again."
    ),
    "mcp_file_bad_json": gettext_noop(
        "%(path)s is not valid JSON at line %(line)s, column %(column)s: %(cause)s. JSON has no "
        "comments or trailing commas, and a backslash is written twice."
    ),
    "mcp_file_not_utf8": gettext_noop("%(path)s is not UTF-8 text. Save it as UTF-8."),
    "mcp_file_repeat": gettext_noop("%(key)s is given twice; remove or rename one"),
    "mcp_file_form": gettext_noop('it must have the form {"mcpServers": {"a name": {...}}}'),
    "mcp_file_not_an_object": gettext_noop(
        'the server %(name)s must be an object with a "command" or a "url"'
    ),
    "mcp_file_in_server": gettext_noop("in the server %(name)s, %(fault)s"),
    "mcp_file_bad_switch": gettext_noop("disabled: write true or false, without quotes"),
    "mcp_file_misspelt": gettext_noop("write %(key)s as 'permission'"),
    "mcp_file_variable_unset": gettext_noop("the variable %(name)s is not set"),
    "mcp_file_bad_approval": gettext_noop(
        'write true, false or {"except": ["a_tool_that_needs_none"]}'
    ),
    "mcp_file_bad_type": gettext_noop("the type %(type)s is not supported; use stdio, http or sse"),
    "mcp_file_command_or_url": gettext_noop('give either a "command" or a "url"'),
    "mcp_file_bad_url": gettext_noop('"url" must be an address like https://example.com/mcp'),
    # The local model
    "no_model": gettext_noop("No model is available."),
    "no_local_extra": gettext_noop(
        "A local model needs the [local] extra (missing: %(names)s). Install agentsite with that "
        "extra, or in a checkout run `pip install -r requirements-local.txt`."
    ),
    "download_failed": gettext_noop(
        "Could not download %(name)s from %(address)s (%(cause)s). Check the network and try "
        "again, set HF_ENDPOINT to a mirror, or set AGENT_MODEL to a .gguf file."
    ),
    "download_ended": gettext_noop(
        "The download ended unexpectedly (exit status %(status)s). Check that there is enough "
        "free memory, and try again."
    ),
    "local_model_replaced": gettext_noop(
        "Another model has been set up, so the download of the local one was ended."
    ),
    "local_model_abandoned": gettext_noop("The server stopped before the local model was ready."),
    "how_to_set_a_key": gettext_noop(
        "To use a hosted model, add the line DEEPSEEK_API_KEY=your-key to %(file)s."
    ),
    # Why a file cannot be attached
    "file_refused": gettext_noop("“%(name)s” cannot be attached."),
    "too_many_files": gettext_noop(
        "A message can have %(limit)s files, and this one has %(count)s."
    ),
    "file_empty": gettext_noop("It is empty, or holds no text."),
    "file_too_long": gettext_noop("It has more than %(limit)s characters. Attach a part of it."),
    "file_too_many_pages": gettext_noop("It has %(count)s pages; the limit is %(limit)s."),
    "file_encrypted": gettext_noop("It is encrypted. Save a copy without the password."),
    "file_too_large": gettext_noop("It is larger than %(size)s MB (AGENT_MAX_ATTACHMENT_MB)."),
    "file_not_text": gettext_noop("It is not text, or has more than %(limit)s characters."),
    "file_unpacks_too_large": gettext_noop(
        "It unpacks to more than %(size)s MB. Attach a part of it."
    ),
    "pdf_damaged": gettext_noop("The PDF is damaged. Save or download it again."),
    "picture_damaged": gettext_noop("The picture is damaged. Save or download it again."),
    "picture_too_large": gettext_noop("It has more than %(limit)s million pixels. Scale it down."),
    "file_too_slow": gettext_noop("Reading it took more than %(count)s s. Attach a part of it."),
    "file_out_of_memory": gettext_noop(
        "Reading it needs more than %(size)s MB of memory. Attach a part of it."
    ),
    "file_unreadable": gettext_noop("It could not be read. Save or download it again."),
    "file_needs_code": gettext_noop(
        "The model could open it with the tool run_python, which is off or unavailable. See Tools."
    ),
    "file_binary": gettext_noop(
        "It is a binary file. Attach text, a PDF, an Office document or a picture."
    ),
    "file_too_many_scans": gettext_noop(
        "It has %(count)s scanned pages; the limit is %(limit)s. Attach a part of it, or run text "
        "recognition on it."
    ),
    "document_too_complex": gettext_noop(
        "It is too large or too deeply nested. Attach a part of it."
    ),
    "document_damaged": gettext_noop(
        "It is damaged, or not a document. Save or download it again."
    ),
    "document_unknown": gettext_noop(
        "It is an archive, or a kind of document that cannot be read. Unpack it."
    ),
    "document_without_text": gettext_noop("It holds pictures and no text. Save it as a PDF."),
    "picture_not_searched": gettext_noop("It is a picture, and only text can be searched."),
    "scan_not_searched": gettext_noop("It is a scan with no text. Run text recognition on it."),
    "too_many_passages": gettext_noop("It has more than %(limit)s passages. Split it."),
    "too_many_documents": gettext_noop(
        "An agent can have %(limit)s documents (AGENT_MAX_DOCUMENTS). Remove some first."
    ),
    "bad_document_name": gettext_noop("Its name must have from 1 to %(limit)s characters."),
    "file_is_folder": gettext_noop("It is a folder. Name the files in it."),
    "file_not_opened": gettext_noop("It cannot be opened: %(reason)s."),
    # What was guessed or left out of a file
    "scans_not_searched": gettext_noop(
        "Scanned pages, whose pictures are not searched: %(count)s."
    ),
    "encoding": gettext_noop("Read as %(name)s."),
    "encoding_unsure": gettext_noop(
        "Read as %(name)s, which is an unsure guess. If it is wrong, save it as UTF-8."
    ),
    "unknown_symbols": gettext_noop("Some symbols in it could not be read."),
    "first_frame_only": gettext_noop("Only the first of its %(count)s frames is sent."),
    "scaled_down": gettext_noop("It is sent scaled down, at %(width)s × %(height)s pixels."),
    "sent_in_parts": gettext_noop("It is sent in %(count)s parts."),
    "scans_sent": gettext_noop(
        "Scanned pages, sent as pictures to a model that takes them: %(count)s."
    ),
    "scans_left_out": gettext_noop("Scanned pages past the limit, left out: %(count)s."),
    "pictures_left_out": gettext_noop("Its pictures are not sent."),
    "xfa_form": gettext_noop("It is an XFA form, of which only the printed part is read."),
    "comments_left_out": gettext_noop("Its comments are not read."),
    "partly_damaged": gettext_noop("It is partly damaged, so something may be missing."),
    "embedded_left_out": gettext_noop("A document that is embedded in it is not read."),
    "hidden_cells_included": gettext_noop("Its hidden sheets, rows and columns are included."),
    "binary_workbook": gettext_noop(
        "In this format, hidden cells and some dates are not recognised."
    ),
    "struck_cells_unmarked": gettext_noop("Cells that are struck out are not marked as such."),
    "formulas_without_results": gettext_noop(
        "Some formulas have no saved result, so they are sent as formulas."
    ),
    "charts_left_out": gettext_noop("Its charts and text boxes are not read."),
    "headers_left_out": gettext_noop("Its headers and footers are not read."),
    "superscripts_unmarked": gettext_noop("Some of its superscripts may read as ordinary text."),
    "old_format": gettext_noop(
        "In this old format, superscripts, symbol fonts, deletions, comments and pictures may not "
        "be recognised. Save it in the new format if they matter."
    ),
    "times_rounded": gettext_noop("Its times are rounded to whole seconds."),
    # Imports
    "import_refused": gettext_noop("%(title)s: %(reason)s"),
    "import_unknown_format": gettext_noop(
        "it is in no format that this version reads. Those are the conversations of ChatGPT, "
        "DeepSeek, Claude, Open WebUI, LibreChat and agentsite, and OpenAI message lists."
    ),
    "import_bad_json": gettext_noop("it is cut short, damaged or not JSON (%(cause)s)."),
    "import_bad_encoding": gettext_noop("it is cut short, or not JSON in UTF-8 or a zip."),
    "zip_cut_short": gettext_noop("the zip is cut short or damaged. Download it again."),
    "zip_damaged": gettext_noop("the zip is damaged. Download it again."),
    "zip_without_json": gettext_noop(
        "the zip holds no JSON file. If it holds another zip, import that one."
    ),
    "zip_unsupported": gettext_noop(
        "the zip has a password or an unusual compression. Unpack it first."
    ),
    "zip_too_large": gettext_noop(
        "its JSON unpacks past the limit of %(size)s MB (AGENT_MAX_IMPORT_MB). Unpack it, and "
        "import the files that it holds."
    ),
    "import_cycle": gettext_noop("the parents of its messages form a cycle."),
    "import_field_missing": gettext_noop("the field %(name)s is missing."),
    "import_wrong_kind": gettext_noop("a field holds the wrong kind of value (%(cause)s)."),
    "import_no_room": gettext_noop(
        "the temporary folder %(folder)s cannot be written to (%(cause)s). Make room there, or "
        "name another in TMPDIR."
    ),
    "import_stood_still": gettext_noop(
        "the import stood still for too long. Import the file again."
    ),
    "import_claude_downloads": gettext_noop(
        "it is Claude's list of downloads, and holds no conversations. Download %(name)s from the "
        "link in it, and import that."
    ),
    "import_replies_too_deep": gettext_noop(
        "its replies are nested too deep. Export it from LibreChat again, without “Recursive”."
    ),
    "exported_unfinished": gettext_noop("This answer was unfinished when it was exported."),
    "exported_failed": gettext_noop("This answer had failed when it was exported."),
}
