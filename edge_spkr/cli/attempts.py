"""verify, identify and listen."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from ..errors import MicrophoneError, UsageError
from ..prompts import Prompt
from ..results import Result
from ..verifier import Verifier
from .common import STATUS, Arguments, add_audio_options, add_command, add_scoring_options, note, open_verifier, output

if TYPE_CHECKING:
    from ..live.utterances import Utterance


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
        add_scoring_options(parser)
        add_audio_options(parser)


def verify(args: Arguments) -> int:
    """Is this the named person?"""
    with open_verifier(args) as verifier:
        if args.file is None:
            result = _attempt_live(args, verifier, args.name, verifier.profile(args.name).mode == "challenge")
        else:
            result = verifier.verify(args.name, args.file, prompt=args.prompt, channel=args.channel)
    output(args, result.as_dict(), str(result))
    return STATUS[result.verdict]


def identify(args: Arguments) -> int:
    """Who is this? "Nobody" is an answer."""
    with open_verifier(args) as verifier:
        if args.file is None:
            result = _attempt_live(
                args, verifier, None, any(profile.mode == "challenge" for profile in verifier.profiles())
            )
        else:
            result = verifier.identify(args.file, prompt=args.prompt, channel=args.channel)
    _show_speaker(args, result)
    return STATUS[result.verdict]


def listen(args: Arguments) -> None:
    """Identify every utterance at the microphone, until interrupted."""
    from .meter import listening

    with open_verifier(args) as verifier:
        if not verifier.candidates(has_prompt=False):
            raise UsageError("listen needs someone enrolled in free or phrase mode")
        with listening(args, verifier.scoring().model) as (listener, meter):
            note("Listening. Press Ctrl-C to stop.")
            fault = ""
            while True:
                try:
                    if utterance := listener.wait_for_speech():
                        result = _judge(verifier, utterance, None, None)
                        meter.clear()
                        _show_speaker(args, result)
                        utterance.skip()
                    fault = ""
                except MicrophoneError as error:
                    if str(error) != fault:
                        note(f"Microphone fault: {error}. Trying again.")
                    fault = str(error)
                    time.sleep(1)


def _show_speaker(args: Arguments, result: Result) -> None:
    output(args, result.as_dict(), f"{result.name or 'nobody'} - {result}")


def _judge(verifier: Verifier, utterance: Utterance, name: str | None, prompt: Prompt | str | None) -> Result:
    if name is None and not verifier.candidates(prompt is not None):
        return Result("reject", "nobody_enrolled")
    return utterance.judge(verifier.stream(name, sample_rate=utterance.sample_rate, prompt=prompt))


def _attempt_live(args: Arguments, verifier: Verifier, name: str | None, needs_prompt: bool) -> Result:
    from ..live.guide import WAIT_SECONDS
    from .meter import listening

    with listening(args, verifier.scoring().model) as (listener, meter):
        prompt = args.prompt or (Prompt() if needs_prompt else None)
        note(f"Say {prompt}." if prompt else "Speak now.")
        utterance = listener.wait_for_speech(WAIT_SECONDS)
        result = _judge(verifier, utterance, name, prompt) if utterance else Result("retry", "no_speech")
        meter.clear(failed=result.verdict == "retry")
    return result
