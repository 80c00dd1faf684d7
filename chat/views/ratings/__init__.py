"""Rating an answer, and what an agent's owner makes of it: reading it, and keeping cases."""
