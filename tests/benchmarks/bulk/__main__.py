"""`python -m tests.benchmarks.bulk [MESSAGES] [WORK...]`, with `TEST_DATABASE` as for the tests."""

import os
import sys

import django

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # which makes a throwaway home
    django.setup()
    from tests.benchmarks.bulk.waits import main

    sys.exit(main(*sys.argv[1:]))
