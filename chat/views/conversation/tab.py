"""The branch that a tab shows, which another tab may have made other than the current one."""

from django.http import HttpRequest

from chat.models import Conversation
from chat.views.composer.forms import posted_leaf
from chat.views.conversation.paging import Paging
from chat.views.conversation.thread import Thread


def thread_of_tab(request: HttpRequest, conversation: Conversation) -> Thread:
    """The branch that the form came from, to its end. Without a leaf, it is the current one."""
    thread, leaf = Thread.load(conversation), posted_leaf(request.POST)
    paging = thread.paging
    if leaf is None or leaf not in paging.tree.messages or leaf in paging.current:
        return thread
    conversation.leaf_id = paging.through(leaf)[-1]  # for this response, and never saved
    # A run that is watched is always on the current branch, so this one has none.
    return Thread(conversation, None, Paging(paging.tree, conversation.leaf_id))


def missed_live_run(request: HttpRequest, conversation: Conversation) -> bool:
    """Whether the form was drawn before the run that is live now began."""
    leaf = posted_leaf(request.POST)
    return leaf is not None and conversation.runs.live().exclude(replies=leaf).exists()
