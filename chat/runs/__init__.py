"""One question and all that it sets off: starting, driving, watching, approving and ending it.

`start.py` stores the question, `live.py` drives the loop, and `settle.py` ends what stops early.
The page, the HTTP and Python APIs, the terminal and the admin are thin doors onto this package.
"""
