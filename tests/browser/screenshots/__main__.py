"""Takes the manual's screenshots: `python -m tests.browser.screenshots`. It needs the sandbox."""

import os

import django

os.environ |= {"DJANGO_SETTINGS_MODULE": "tests.settings", "DJANGO_ALLOW_ASYNC_UNSAFE": "1"}
django.setup()

from tests.browser.screenshots.scenes import take_all  # noqa: E402

take_all()
