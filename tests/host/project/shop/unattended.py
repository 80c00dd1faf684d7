# shop/unattended.py
from agentsite import api


def ask_unattended(user, question: str) -> api.Answer | None:
    """Deny whatever needs approval, and let the model answer without it."""
    try:
        return api.ask(user, question)
    except api.NeedsApproval as wait:
        id, calls = wait.conversation_id, wait.calls
    for call in calls:
        answer = api.approve(user, id, call.id, allow=False, reason="Nobody is here to ask.")
    return answer
