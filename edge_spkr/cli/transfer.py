"""export-profile and import-profile."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..core.c_arrays import bytes_in, c_source
from ..core.header import MODES, MOST_PROFILE_BYTES
from ..errors import UsageError
from ..store.private_files import write_privately
from .common import Arguments, add_command, add_limit_options, limits_of, open_verifier, output
from .outputs import check_output

_C_SUFFIXES = (".c", ".h")
_MOST_FILE_BYTES = 10 * MOST_PROFILE_BYTES


def add_commands(commands: Any) -> None:
    for name, handler in (("export-profile", export_profile), ("import-profile", import_profile)):
        parser = add_command(commands, name, handler)
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("file", metavar="FILE", type=Path, help="a C array if it ends in .c or .h")
        if handler is export_profile:
            parser.add_argument("--mode", choices=MODES, help="which of their profiles (default: the strictest)")
            parser.add_argument("--symbol", default="spkr_profile_data", help="the C array's name")
            parser.add_argument("--overwrite", action="store_true", help="replace the file")
        else:
            parser.add_argument("--overwrite", action="store_true", help="replace their profile of that mode")
            add_limit_options(parser)


def export_profile(args: Arguments) -> None:
    """Write a person's profile to a file, for another store or for firmware."""
    check_output(args.file, may_replace="profile")
    if args.file.exists() and not args.overwrite:
        raise UsageError(f"{args.file} exists; choose another name, or use --overwrite")
    with open_verifier(args) as verifier:
        profile = verifier.profile(args.name, args.mode)
    is_array = args.file.suffix.lower() in _C_SUFFIXES
    content = c_source(profile.data, args.symbol, "spkr_profile_open").encode() if is_array else profile.data
    write_privately(args.file, content)  # it is biometric data
    found = {"name": profile.name, "mode": profile.mode, "model": profile.model.identity, "bytes": len(profile.data)}
    output(
        args,
        found,
        f"Wrote {args.file}, a {profile.mode} profile. It opens with the model {profile.model.identity}, and has no "
        "guest's limits in it.",
    )


def import_profile(args: Arguments) -> None:
    """Add a profile that was made elsewhere. Whoever it is of can then get in."""
    with args.file.open("rb") as file:
        content = file.read(_MOST_FILE_BYTES)
    data = bytes_in(content.decode("latin-1")) if args.file.suffix.lower() in _C_SUFFIXES else content
    with open_verifier(args) as verifier:
        verifier.import_profile(args.name, data, overwrite=args.overwrite, **limits_of(args))
        name = verifier.profile(args.name).name
        profile = next(each for each in verifier.profiles() if (each.name, each.data) == (name, data))
    output(args, {"name": profile.name, "mode": profile.mode}, f"Imported {profile.name}, in {profile.mode} mode.")
