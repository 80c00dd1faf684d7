"""Django's settings. The options that users set are described in docs/settings.md."""

# `base` is first, as it loads the .env files.
from agentsite.settings.base import *  # noqa: F403, I001
from agentsite.settings.accounts import *  # noqa: F403
from agentsite.settings.logs import *  # noqa: F403
from agentsite.settings.storage import *  # noqa: F403
from agentsite.settings.web import *  # noqa: F403
