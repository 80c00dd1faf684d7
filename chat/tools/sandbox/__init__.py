"""Runs a model's Python under bubblewrap. docs/code.md says what that defends."""
