"""Tells whether one evaluation differs from another by more than chance: the exact sign test."""

from dataclasses import dataclass

LEVEL = 0.05


@dataclass(frozen=True, slots=True)
class SignTest:
    """A case counts once, however often it was asked: its repeats are not independent."""

    worse: int
    better: int

    @property
    def p(self) -> float:
        """How often fair coins, one for each case that moved, fall as unevenly either way."""
        moved, ways, tail = self.worse + self.better, 1, 0
        for heads in range(min(self.worse, self.better) + 1):
            tail += ways
            ways = ways * (moved - heads) // (heads + 1)
        return min(1.0, 2 * tail / (1 << moved))

    @property
    def is_clear(self) -> bool:
        return self.p < LEVEL
