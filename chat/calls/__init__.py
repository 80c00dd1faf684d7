"""One model call: choosing its provider, then sending, retrying, pricing and recording it.

Every request to a model goes through `call.py`, whoever asks.
"""
