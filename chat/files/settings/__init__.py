"""Reads and rewrites the files that people also edit by hand: `.env`, TOML and JSON."""
