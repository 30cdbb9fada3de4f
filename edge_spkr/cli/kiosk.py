"""kiosk."""

from __future__ import annotations

from typing import Any

from ..core.delays import LockoutPolicy
from .common import Arguments, add_audio_options, add_command, open_verifier, output, secret


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "kiosk", kiosk)
    parser.add_argument("--port", type=int, default=8750)
    parser.add_argument("--host", default="127.0.0.1", help="the address to serve on (default: this machine only)")
    parser.add_argument("--set-pin", action="store_true", help="set the admin PIN and exit")
    parser.add_argument("--far", type=float, help="strangers given any name, per visit (default: 0.001)")
    parser.add_argument("--no-learn", action="store_true", help="do not improve profiles from visits that open")
    parser.add_argument(
        "--guesses-a-month",
        type=int,
        default=LockoutPolicy.guesses_a_month,
        metavar="N",
        help="failed visits in 30 days, after which voice check-in stops (default: %(default)s)",
    )
    add_audio_options(parser)


def kiosk(args: Arguments) -> None:
    """Serve the kiosk page. Results go to standard output as JSON lines."""
    from ..access.admin.pin import Admin

    with open_verifier(args) as verifier:
        if args.set_pin:
            Admin(verifier.store).set_pin(secret("admin PIN", "EDGE_SPKR_PIN", confirm=True))
            output(args, {"pin_set": True}, "The admin PIN is set.")
        else:
            from ..kiosk.server import serve

            serve(
                verifier,
                args.host,
                args.port,
                args.device,
                args.channel,
                learn=not args.no_learn,
                guesses_a_month=args.guesses_a_month,
            )
