"""The name of the tool that runs code, for the layers that treat it specially."""

RUN_PYTHON = "run_python"
