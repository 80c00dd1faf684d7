"""Finds the user's own tools, in the files and modules that `AGENT_TOOLS` names, and in apps."""

import ast
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Collection, Iterable
from pathlib import Path
from types import ModuleType

from chat.tools.tool import BUILT_IN, AnyTool, Tool

# A fault is shown at the user's own line, which is in none of these.
LIBRARIES = (
    "<",
    str(Path(__file__).parent),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
)


class LoadError(Exception):
    pass


def load_tools(
    names: str, home: Path, built_in: Iterable[AnyTool] = (), packages: Iterable[str] = ()
) -> list[AnyTool]:
    """The tools in the comma-separated `names`, and in the `tools` module of each package.

    Relative paths start at `home`.
    """
    entries = [entry for name in names.split(",") if (entry := name.strip().strip("\"'"))]
    named = [locate(entry, home) for entry in entries]
    sources = [*filter(_is_ours, (f"{package}.tools" for package in packages)), *named]
    taken = {each.name: each for each in built_in}
    found: list[AnyTool] = []
    for source in sources:
        if not (tools := _tools_in(source)) and source in named:
            raise LoadError(f"{source} has no tools. Put @tool, from agentsite, above a function.")
        for each in tools:
            if each.name not in taken:
                each.source = str(source)
                found.append(each)
            if (first := taken.setdefault(each.name, each)) is not each:
                raise _taken(_place(each), each.name, _describe(first))
    _check_neighbours([source for source in sources if isinstance(source, Path)])
    return found


def _is_ours(module: str) -> bool:
    """Other apps have a `tools` for other ends, and importing one may fail or do harm."""
    try:
        spec = importlib.util.find_spec(module)
    except ModuleNotFoundError:  # the app is one file
        return False
    if spec is None or spec.origin is None:
        return False
    origin = Path(spec.origin)
    files = origin.parent.rglob("*.py") if spec.submodule_search_locations else [origin]
    return any(file.is_file() and b"agentsite" in file.read_bytes() for file in files)


def locate(entry: str, home: Path) -> Path | str:
    """A file's full path, or a module's name."""
    if entry.lower().endswith(".py"):
        try:
            path = (home / Path(entry).expanduser()).resolve()
            exists = path.is_file()
        except (OSError, RuntimeError) as error:
            raise LoadError(f"{entry} cannot be read: {error}") from error
        if not exists:
            raise LoadError(f"There is no file {path}. A relative path starts at {home}.")
        return path
    if not all(part.isidentifier() for part in entry.split(".")):
        raise LoadError(f"{entry} is neither a .py file nor the name of a module.")
    return entry


def import_source(source: Path | str) -> ModuleType:
    try:
        return _import_file(source) if isinstance(source, Path) else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise LoadError(explain(error, source)) from error


def _tools_in(source: Path | str) -> list[Tool[..., object]]:
    module = import_source(source)
    # Not `isinstance`, which would wake lazy objects such as Django's settings.
    if tools := [each for each in vars(module).values() if type(each) is Tool]:
        _check_redefined(module)
    return tools


def _import_file(path: Path) -> ModuleType:
    # Last on the path, so that a neighbour named calendar.py cannot replace Python's own.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    # Under its own name if it can be, so that a neighbour's import does not run it again.
    if _imports_as(path.stem) == path:
        return importlib.import_module(path.stem)
    name = f"agent_tools_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _imports_as(name: str) -> Path | None:
    """The file that `import name` would give."""
    if not name.isidentifier() or name == "__main__":
        return None
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).resolve() if spec and spec.origin and spec.has_location else None


def _check_redefined(module: ModuleType) -> None:
    """Within one file, Python lets a second function silently replace the first."""
    file = getattr(module, "__file__", None) or ""
    lines: dict[str, int] = {}
    for node in ast.parse(Path(file).read_bytes()).body if file.endswith(".py") else ():
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        if node.decorator_list and type(vars(module).get(node.name)) is Tool:
            line = node.decorator_list[0].lineno
            if (first := lines.setdefault(node.name, line)) != line:
                raise _taken(f"{file}, line {line}", node.name, f"the tool at {file}, line {first}")


def _taken(place: str, name: str, holder: str) -> LoadError:
    return LoadError(f"{place}: the name {name} is taken by {holder}. Rename this function.")


def _check_neighbours(files: Collection[Path]) -> None:
    """Python has one module of each name, so one folder would silently get the other's."""
    folders = {file.parent for file in files}
    for neighbour in (each for folder in folders for each in folder.glob("*.py")):
        if neighbour not in files and neighbour.stem in sys.modules:
            used = _imports_as(neighbour.stem)
            if used and used != neighbour.resolve() and used.parent in folders:
                raise LoadError(f"{used} is imported in place of {neighbour}. Rename one of them.")


def explain(error: BaseException, source: Path | str) -> str:
    """With the user's own line, or else `source`."""
    kind = type(error).__name__
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return f"{error.filename}, line {error.lineno}: {kind}: {error.msg}"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.name == "<module>" or not frame.filename.startswith(LIBRARIES)
    ]
    own = [frame for frame in frames if not frame.filename.startswith(LIBRARIES)] or frames[:1]
    place = f"{own[-1].filename}, line {own[-1].lineno}" if own else source
    return f"{place}: {kind}: {error}"


def _describe(tool: AnyTool) -> str:
    return "a built-in tool" if tool.source == BUILT_IN else f"the tool at {_place(tool)}"


def _place(tool: AnyTool) -> str:
    code = getattr(inspect.unwrap(tool), "__code__", None) if callable(tool) else None
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else tool.source
