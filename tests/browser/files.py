"""Files to choose in the browser."""


def on_disk(path, data):
    """For a large one. Playwright takes most of a second for each megabyte given as a buffer."""
    path.write_bytes(data)
    return path
