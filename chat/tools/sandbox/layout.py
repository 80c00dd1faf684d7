"""What the sandbox can see, as bubblewrap's arguments."""

import site
import sys
import sysconfig
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

FOLDER = "/mnt/data"  # where models expect their files
OURS = "/sandbox"  # a virtual environment, with the code and matplotlib's settings
PYTHON, SCRIPT, MATPLOTLIB = f"{OURS}/bin/python", f"{OURS}/code/main.py", f"{OURS}/matplotlib"
SCRATCH = ("/tmp", "/dev/shm")
WRITABLE = (FOLDER, OURS, *SCRATCH)

SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/fonts",
    "/var/cache/fontconfig",
)
NOT_SYSTEM = ("/usr/src", "/usr/local/src", "/usr/local/etc", "/usr/local/var")
ISOLATION = (
    "--unshare-all --unshare-user --disable-userns --uid 1000 --gid 1000 --hostname sandbox "
    "--cap-drop ALL --die-with-parent --new-session --as-pid-1 --clearenv --proc /proc --dev /dev"
)
ENVIRONMENT = {
    "PATH": f"{OURS}/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "PYTHONUTF8": "1",
    "PYTHONUNBUFFERED": "1",  # what was printed survives a kill, in its order with the traceback
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",  # a rerun prints a set in the same order
    # A script that runs once has no use for news of the next pandas.
    "PYTHONWARNINGS": "ignore::DeprecationWarning,ignore::FutureWarning",
    "MPLCONFIGDIR": MATPLOTLIB,
    "MPLBACKEND": "module://sandbox_charts",
    # Or numpy and pyarrow start a thread for each core, which may be more than the limit.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def source(name: str) -> str:
    return files("chat.tools.sandbox.inside").joinpath(f"{name}.py").read_text("utf-8")


class Layout:
    """The system, Python and its packages. Never the folders round them, where secrets lie.

    `private` folders are covered even if they lie inside one of those.
    """

    def __init__(self, private: Iterable[Path]) -> None:
        self.python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
        prefixes = {Path(sys.base_prefix), Path(sys.base_prefix).resolve()}
        wanted = [*map(Path, SYSTEM), self.python]
        wanted += (prefix / name for prefix in sorted(prefixes) for name in ("lib", "lib64"))
        self._binds = {path: path.resolve() for path in wanted if path.exists()}
        self.packages = [self._add_packages(*each) for each in enumerate(package_folders())]
        hidden = {path.resolve() for path in [*private, *map(Path, NOT_SYSTEM)] if path.is_dir()}
        hidden -= set(package_folders())  # an installed copy's "checkout"
        self._covers = {
            inside / path.relative_to(real)
            for inside, real in self._binds.items()
            for path in hidden
            if real in path.parents
        }

    def _add_packages(self, number: int, folder: Path) -> Path:
        # conda's packages find Python's libraries by a relative path, so they stay where they are.
        is_pythons = folder.is_relative_to(Path(sys.base_prefix, "lib").resolve())
        inside = folder if is_pythons else Path(f"/packages/{number}")
        self._binds[inside] = folder
        return inside

    def arguments(self, folder_bytes: int, scratch_bytes: int) -> list[str]:
        line = ISOLATION.split()
        for place in WRITABLE:
            size = folder_bytes if place == FOLDER else scratch_bytes
            line += ["--size", str(size), "--tmpfs", place]
        for path in sorted({*self._binds, *self._covers}):  # a folder before what is in it
            is_covered = path in self._covers
            mount = ["--tmpfs"] if is_covered else ["--ro-bind", str(self._binds[path])]
            line += [*mount, str(path)]
        line += ["--symlink", str(self.python), PYTHON]
        for each in [*sorted(self._covers), "/dev", "/proc", "/"]:
            line += ["--remount-ro", str(each)]
        for name, value in ENVIRONMENT.items():
            line += ["--setenv", name, value]
        return [*line, "--chdir", FOLDER, str(self.python), "-I", "-S", "-c", source("supervisor")]

    def environment_files(self) -> dict[str, bytes]:
        """The server's own .pth files are not read, as they may name a checkout."""
        packages = sysconfig.get_path("purelib", "venv", {"base": OURS})
        # The working folder comes last, or a file named csv.py would break every later call.
        paths = "\n".join(map(str, [*self.packages, FOLDER]))
        return {
            f"{OURS}/pyvenv.cfg": (
                f"home = {self.python.parent}\ninclude-system-site-packages = false\n".encode()
            ),
            f"{packages}/paths.pth": paths.encode(),
            f"{packages}/sandbox_charts.py": source("charts").encode(),
        }


def package_folders() -> list[Path]:
    """Those of the server's Python, in the order in which it looks."""
    known = {*site.getsitepackages(), site.getusersitepackages()}
    return [Path(each).resolve() for each in sys.path if each in known and Path(each).is_dir()]
