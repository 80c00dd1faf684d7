"""A conversation's page: its messages, what its buttons do, and the stream of its run."""
