"""What the user asks of the relay."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import UsageError, require_within


@dataclass(frozen=True)
class Options:
    upstream: str
    tag: str | None = None
    withholds_strangers: bool = False
    timeout: float = 30.0  # for either side to do its next part

    def __post_init__(self) -> None:
        require_within("--timeout", self.timeout, 0.1, 3600)
        if self.tag is not None and not ("{name}" in self.tag and "{text}" in self.tag):
            raise UsageError('--tag needs both {name} and {text}, as in "[{name}] {text}"')

    def transcript(self, text: str, name: str | None) -> str:
        if name is None:
            return "" if self.withholds_strangers else text
        if self.tag is None or not text.strip():
            return text
        return text.strip().join(part.replace("{name}", name) for part in self.tag.split("{text}"))
