"""The tools of a run: which there are, which it is offered, and how each call is recorded."""
