"""Holds an agent to cases: what a case is, how it is asked, and how its answer is checked."""
