"""The limits that are settings. docs/limits.md says what happens at each."""

import math
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from chat import conf
from chat.agent.nesting import SAFE_DEPTH
from chat.providers.reader import SizeLimits

MB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Limit:
    """Calling it gives its present value, in bytes if the setting is in MB."""

    setting: str
    default: int
    unit: int = 1
    highest: float = math.inf

    def __call__(self) -> int:
        text = conf.option(self.setting)
        try:
            if 0 < (number := int(text or self.default)) <= self.highest:
                return number * self.unit
        except ValueError:
            pass
        span = "above 0" if self.highest == math.inf else f"from 1 to {self.highest}"
        raise conf.OptionError(f"{self.setting} is {text!r}, but must be a whole number {span}.")


message_length = Limit("AGENT_MAX_MESSAGE_LENGTH", 500_000)
attachment_bytes = Limit("AGENT_MAX_ATTACHMENT_MB", 20, MB)
documents = Limit("AGENT_MAX_DOCUMENTS", 5_000)
import_bytes = Limit("AGENT_MAX_IMPORT_MB", 2048, MB)
request_bytes = Limit("AGENT_MAX_REQUEST_MB", 50, MB)
json_depth = Limit("AGENT_MAX_JSON_DEPTH", 100, highest=SAFE_DEPTH)
frame_bytes = Limit("AGENT_MAX_FRAME_MB", 16, MB)
# A token comes in a frame of about 300 bytes, and some models write 384,000 of them.
reply_bytes = Limit("AGENT_MAX_REPLY_MB", 160, MB)
sandbox_memory = Limit("AGENT_MAX_SANDBOX_MB", 1024, MB)
live_runs = Limit("AGENT_MAX_LIVE_RUNS", 20)
runs_per_minute = Limit("AGENT_MAX_RUNS_PER_MINUTE", 120)
DAILY_DOLLARS = "AGENT_MAX_DAILY_USD"


def provider_sizes() -> SizeLimits:
    return SizeLimits(frame_bytes(), reply_bytes())


def daily_dollars() -> Decimal | None:
    if not (text := conf.option(DAILY_DOLLARS)):
        return None
    try:
        if (dollars := Decimal(text)).is_finite() and dollars > 0:
            return dollars
    except InvalidOperation:
        pass
    raise conf.OptionError(f"{DAILY_DOLLARS} is {text!r}, but must be a number above 0.")


def check() -> None:
    for read in (
        message_length,
        attachment_bytes,
        documents,
        import_bytes,
        request_bytes,
        json_depth,
        frame_bytes,
        reply_bytes,
        sandbox_memory,
        live_runs,
        runs_per_minute,
        daily_dollars,
    ):
        read()
