"""matplotlib's list of fonts, which takes seconds to build. Each call gets a copy of its own."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from chat.tools.sandbox.layout import package_folders, source
from chat.tools.sandbox.process import CannotStart, Outcome

FONT_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts")
# To import pyplot would list the fonts a second time.
COMPILE = """
import compileall, re, fontTools.ttLib, matplotlib, openpyxl, pandas
compileall.compile_dir(matplotlib.__path__[0], rx=re.compile("/tests/"), quiet=2)
"""


def font_files(cache: Path, run: Callable[[str], Outcome]) -> dict[str, bytes]:
    """Built by our own code in a sandbox, and kept in `cache` until fonts or packages change."""
    kept = cache / _fingerprint()
    with suppress(OSError):
        if files := {path.name: path.read_bytes() for path in kept.iterdir()}:
            return files
    _compile_packages()
    outcome = run(source("fonts"))
    if outcome.status or outcome.stopped:
        raise CannotStart(
            f"matplotlib could not list the fonts: {outcome.stopped or outcome.output}"
        )
    with suppress(OSError):  # another process was first, or the next one builds it again
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as folder:
            (new := Path(folder, "new")).mkdir()
            for name, data in outcome.files.items():
                (new / Path(name).name).write_bytes(data)
            new.rename(kept)
    return outcome.files


def _fingerprint() -> str:
    folders = [folder for top in FONT_FOLDERS for folder, _, _ in os.walk(top)]
    times = sorted((folder, Path(folder).stat().st_mtime_ns) for folder in folders)
    versions = [version(name) for name in ("matplotlib", "pandas")]
    facts = times, versions, package_folders(), source("fonts")
    return f"fonts-{sha256(repr(facts).encode()).hexdigest()[:16]}"


def _compile_packages() -> None:
    """uv installs no bytecode and the sandbox can write none, so each call would compile them."""
    with TemporaryDirectory() as folder, suppress(subprocess.TimeoutExpired):
        line, env = [sys.executable, "-P", "-c", COMPILE], {"MPLCONFIGDIR": folder}
        subprocess.run(line, env=env, capture_output=True, timeout=120, check=False)
