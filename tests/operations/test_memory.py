from tests.support.site import command

# Each cycle outlives the young collections, as a run's objects do, and is then dropped.
CHURN = """
import gc
from collections import deque
from agentsite.server.serve import tune_garbage_collection

class Cycle:
    freed = 0

    def __init__(self):
        self.itself = self

    def __del__(self):
        Cycle.freed += 1

tune_garbage_collection()
gc.collect()  # the next full one would wait on the size of the process that this was forked from
live, most = deque(maxlen=50_000), 0
for made in range(1, 500_001):
    live.append(Cycle())
    most = max(most, made - len(live) - Cycle.freed)
print(most)
"""


def test_the_garbage_of_finished_runs_does_not_pile_up():
    churned = command("shell", "--no-imports", "--command", CHURN)
    assert 0 < int(churned.stdout) < 100_000, churned.stderr
