"""The site as an ASGI application."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentsite.settings")
django.setup(set_prefix=False)

from agentsite.server.handler import Handler  # noqa: E402 - it needs Django to be set up

application = Handler()
