"""How far a download has come. It is read from the disk, so that every process sees the same."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Stage = Literal["downloading", "converting"]

CONVERTED = "converted.incomplete"
_STAGE_FILE = "stage.json"


@dataclass(frozen=True, slots=True)
class Progress:
    name: str
    stage: Stage
    done: int  # bytes
    total: int


def begin_stage(folder: Path, name: str, stage: Stage, total: int) -> None:
    (folder / _STAGE_FILE).write_text(json.dumps([name, stage, total]), encoding="utf-8")


def read_progress(folder: Path) -> Progress | None:
    """None before the first stage, and at the moment when one gives way to the next."""
    try:
        name, stage, total = json.loads((folder / _STAGE_FILE).read_bytes())
        files = folder.glob(CONVERTED) if stage == "converting" else folder.rglob("*")
        done = sum(file.stat().st_size for file in files if file.is_file())
    except (OSError, ValueError):
        return None
    return Progress(name, stage, min(done, total), total)
