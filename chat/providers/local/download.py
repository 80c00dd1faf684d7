"""Getting a repository's model as GGUF, converted on the way if need be."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path

from chat.providers.local.convert import Converter
from chat.providers.local.errors import LocalModelError
from chat.providers.local.hub import Repository
from chat.providers.local.progress import CONVERTED, begin_stage
from chat.providers.local.source import CONVERTED_QUANT, HubModel

# Q4_0 takes 4.5 bits a weight and Q8_0 takes 8.5, against the 16 that were downloaded.
CONVERTED_SHARE = 0.4


def download_model(source: HubModel, folder: Path, say: Callable[[str], None]) -> list[Path]:
    """Return the model's GGUF files. Files that an earlier try finished in `folder` are kept."""
    repository = Repository.open(source.repository)
    sizes = {name: repository.measure(name) for name in source.choose_files(repository.sizes)}
    weights = [name for name in sizes if name.endswith(".safetensors")]
    _make_room(folder, sizes, extra=sum(sizes[name] for name in weights) * CONVERTED_SHARE)
    begin_stage(folder, source.name, "downloading", sum(sizes.values()))
    say(f"Downloading {source.repository} ({_format_size(sum(sizes.values()))}), once.")
    files = [repository.download(name, folder) for name in sizes if name not in weights]
    if not weights:
        return files
    converter = Converter.read(folder)  # refuses an unsupported model before the long download
    shards = [repository.download(name, folder) for name in weights]
    say(f"Converting {source.name} to {CONVERTED_QUANT}.")
    begin_stage(folder, source.name, "converting", converter.measure(shards))
    target = folder / CONVERTED
    converter.write(source.name, shards, target)
    return [target.replace(folder / f"{source.name}-{CONVERTED_QUANT}.gguf")]


def _make_room(folder: Path, sizes: dict[str, int], extra: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # A killed process leaves these behind, and the hub's client never takes them up again.
    for leftover in list(folder.rglob("*.incomplete")):
        leftover.unlink()
    needed = extra + sum(size for name, size in sizes.items() if not (folder / name).exists())
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise LocalModelError(
            f"The model needs {_format_size(needed)} of disk space, and only "
            f"{_format_size(free)} is free. Free some space, or move AGENT_HOME."
        )


def _format_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{math.ceil(size / 1e6)} MB"
