"""doctor."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import UsageError
from .common import ERROR, Arguments, add_audio_options, add_command, columns, note, open_verifier, output


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "doctor", doctor)
    parser.add_argument("--seconds", type=float, default=4.0, help="how long to listen (default: 4)")
    parser.add_argument(
        "--config", metavar="CONFIG.toml", type=Path, help="also try this lock's parts: it speaks, and UNLOCKS the door"
    )
    add_audio_options(parser)


def doctor(args: Arguments) -> int | None:
    """Check the microphone, and measure this board's speed."""
    from ..live.doctor import examine
    from ..lock.checks import try_parts
    from ..lock.config import LockConfig
    from ..lock.voice import MutePrompt, Voice
    from ..settings import read_settings

    if not 0.5 <= args.seconds <= 60:
        raise UsageError("--seconds must be from 0.5 to 60")
    config = read_settings(args.config, LockConfig) if args.config else LockConfig()
    with open_verifier(Arguments(**{**vars(args), "store": args.store or config.store})) as verifier:
        findings = examine(
            verifier.scoring(),
            config.microphone.device if args.device is None else args.device,
            config.microphone.channel if args.channel is None else args.channel,
            args.seconds,
            lambda: note(f"Speak normally for {args.seconds:g} s."),
        )
        findings.people = [each for each in verifier.people() if each.note]
    if args.config:
        speaker, *others = checks = try_parts(config, args.config)
        findings.prompt, findings.parts = speaker.finding, {each.part: each.finding for each in others}
        findings.fault = findings.fault or next((each.finding for each in checks if each.is_fault), None)
    else:
        try:
            Voice(config.prompt).check()
            findings.prompt = "good"
        except MutePrompt as error:
            findings.prompt = str(error)
    output(args, asdict(findings), columns(findings.rows()))
    return ERROR if findings.fault else None
