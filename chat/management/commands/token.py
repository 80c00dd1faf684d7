"""Issues a token for the HTTP API."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from chat.models import ApiToken
from chat.models.users import command_user
from chat.views.tokens import TokenForm

FLAGS = {"name": "--name", "days": "--days", "agents": "--agent"}


class Command(BaseCommand):
    help = "Print a new API token. It cannot be shown again, and is revoked in the admin."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", nargs="?", help="default: the owner")
        parser.add_argument("--name", help="its conversations from /v1/ are listed under this")
        parser.add_argument("--days", metavar="N", help="it expires after N days; default: never")
        parser.add_argument(
            "--agent",
            action="append",
            dest="agents",
            metavar="NAME",
            help="it works only on /v1/, and only with this agent; can be repeated",
        )

    def handle(self, *, user: str | None, **options: Any) -> None:
        form = TokenForm(command_user(user), {field: options[field] for field in FLAGS})
        if not form.is_valid():
            problems = (f"{FLAGS[field]}: {errors[0]}" for field, errors in form.errors.items())
            raise CommandError(" ".join(problems))
        self.stdout.write(ApiToken.objects.issue(form.user, **form.terms()))
