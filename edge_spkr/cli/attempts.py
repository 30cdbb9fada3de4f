"""verify, identify and listen."""

from __future__ import annotations

import time
from typing import Any

from ..core.header import MODES
from ..errors import MicrophoneError, SilentMicrophone, UsageError
from ..prompts import plain_digits
from ..results import Result
from ..verifier import Verifier
from .common import (
    STATUS,
    Arguments,
    add_audio_options,
    add_command,
    add_raw_option,
    add_scoring_options,
    note,
    open_verifier,
    output,
    source_of,
)


def add_commands(commands: Any) -> None:
    for name, handler in (("verify", verify), ("identify", identify), ("listen", listen)):
        parser = add_command(commands, name, handler)
        if handler is verify:
            parser.add_argument("name", metavar="NAME")
        if handler is not listen:
            parser.add_argument(
                "file", metavar="FILE", nargs="?", help='"-" is standard input (default: the microphone)'
            )
            parser.add_argument(
                "--prompt", metavar="DIGITS", help="the five digits that were asked for; the microphone makes its own"
            )
            add_raw_option(parser)
        parser.add_argument("--mode", choices=MODES, help="use only profiles of this mode (default: the strictest)")
        add_scoring_options(parser)
        add_audio_options(parser)


def verify(args: Arguments) -> int:
    """Is this the named person?"""
    with open_verifier(args) as verifier:
        if args.file is None:
            result = _attempt_live(args, verifier, args.name)
        else:
            result = verifier.verify(
                args.name, source_of(args, args.file), prompt=args.prompt, channel=args.channel, mode=args.mode
            )
    output(args, result.as_dict(), str(result))
    return STATUS[result.verdict]


def identify(args: Arguments) -> int:
    """Who is this? "Nobody" is an answer."""
    with open_verifier(args) as verifier:
        if args.file is None:
            result = _attempt_live(args, verifier, None)
        else:
            result = verifier.identify(
                source_of(args, args.file), prompt=args.prompt, channel=args.channel, mode=args.mode
            )
    _show_speaker(args, result)
    return STATUS[result.verdict]


def listen(args: Arguments) -> None:
    """Identify every utterance at the microphone, until interrupted."""
    from ..live.sessions import listening
    from .meter import Meter

    meter = Meter()
    with open_verifier(args) as verifier:
        if not verifier.candidates(False, args.mode):
            raise UsageError("listen needs someone enrolled in free or phrase mode")
        with listening(verifier.scoring().model, args.device, args.channel, meter) as listener:
            note("Listening. Press Ctrl-C to stop.")
            fault = ""
            while True:
                try:
                    if utterance := listener.wait_for_speech():
                        result = Result("reject", "nobody_enrolled")
                        if verifier.candidates(False, args.mode):
                            result = utterance.judge(verifier.stream(sample_rate=utterance.sample_rate, mode=args.mode))
                        meter.clear()
                        _show_speaker(args, result)
                        utterance.skip()
                    fault = ""
                except MicrophoneError as error:
                    if str(error) != fault:
                        note(f"Microphone fault: {error}. Trying again.")
                    fault = str(error)
                    time.sleep(0 if isinstance(error, SilentMicrophone) else 1)


def _show_speaker(args: Arguments, result: Result) -> None:
    output(args, result.as_dict(), f"{result.name or 'nobody'} - {result}")


def _attempt_live(args: Arguments, verifier: Verifier, name: str | None) -> Result:
    from ..live import sessions
    from .meter import Meter

    meter, prompt = Meter(), args.prompt and plain_digits(args.prompt)
    model, visit = verifier.scoring().model, verifier.visit(name, mode=args.mode)
    try:
        result = sessions.listen(model, visit, meter.ask, args.device, args.channel, watch=meter, first_prompt=prompt)
    finally:
        meter.clear()
    meter.clear(failed=result.verdict == "retry")
    return result
