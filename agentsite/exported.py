"""The child process of `agentsite.testing`: it reads an exported file and pickles its cases.

Reading one takes a database. Here it is one in memory, whatever the caller's settings say.
"""

import pickle
import sys

import django
from django.conf import settings
from django.core.management import call_command


def main(path: str) -> None:
    settings.configure(
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "chat"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        TIME_ZONE="UTC",
    )
    django.setup()
    call_command("migrate", verbosity=0, skip_checks=True)

    from chat.evaluation.replay import Unplayable
    from chat.evaluation.replay.cases import case_of
    from chat.transfer.errors import BadFile
    from chat.transfer.scratch import opened

    try:
        with opened(path) as conversations:
            pickle.dump([case_of(each) for each in conversations], sys.stdout.buffer)
    except (BadFile, Unplayable) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1])
