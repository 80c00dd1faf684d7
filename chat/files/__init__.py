"""Turns a user's files into what a model can read: text, or a picture. `read.py` is the door."""
