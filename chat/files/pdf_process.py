"""Reads a PDF in a process of its own, since a small file can keep PDFium busy or crash it."""

import json
import subprocess
import sys
from pathlib import Path

from chat.files.file import Unusable

SECONDS = 30


def read_pdf(data: bytes) -> str:
    try:
        child = subprocess.run(
            [sys.executable, "-m", "chat.files.pdf"],
            input=data,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[2],  # so it finds this package, and nobody else's modules
            timeout=SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise Unusable(f"Reading it took more than {SECONDS} s. Attach a part of it.") from None
    except subprocess.CalledProcessError:
        raise Unusable("The PDF could not be read. Save or download it again.") from None
    answer: dict[str, str] = json.loads(child.stdout)
    if "refusal" in answer:
        raise Unusable(answer["refusal"])
    return answer["text"]
