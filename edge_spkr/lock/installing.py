"""Writes the example config, and installs the systemd unit."""

from __future__ import annotations

import grp
import os
import pwd
import re
import subprocess
import sys
from pathlib import Path

from ..errors import UsageError

_DATA = Path(__file__).parents[1] / "data"
EXAMPLE, UNIT = _DATA / "lock.toml", _DATA / "edge-spkr-lock.service"
UNIT_FOLDER = Path("/etc/systemd/system")


def write_example(path: Path) -> None:
    if path.exists():
        raise UsageError(f"{path} exists, and was left as it is")
    path.touch(mode=0o600)  # it may come to hold a password
    path.write_bytes(EXAMPLE.read_bytes())


def _word(path: Path) -> str:
    """As systemd's command lines quote it."""
    if re.search(r"[\x00-\x1f$]", text := str(path)):
        raise UsageError(f"systemd cannot run a command with the path {text!r}; move it")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def unit_for(config_path: Path, user: str) -> str:
    command = f"{_word(Path(sys.executable))} -m edge_spkr lock {_word(config_path.resolve())}"
    groups = [name for name in ("audio", "gpio", "input") if name in {group.gr_name for group in grp.getgrall()}]
    values = {
        "User": user,
        "SupplementaryGroups": " ".join(groups),
        "ExecStart": command,
        "ExecStopPost": f"{command} --shut",
    }
    lines = []
    for line in UNIT.read_text(encoding="utf-8").splitlines()[1:]:  # the first says how to fill it in
        key = line.partition("=")[0]
        lines.append(f"{key}={values[key]}\n" if key in values else f"{line}\n")
    return "".join(lines)


def install(config_path: Path) -> Path:
    """The service runs as whoever ran sudo, and so uses their store."""
    unit = UNIT_FOLDER / UNIT.name
    try:
        user = os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
        unit.write_text(unit_for(config_path, user), encoding="utf-8")
    except PermissionError:
        raise UsageError(f"installing a service needs root: sudo {sys.argv[0]} lock {config_path} --install") from None
    for arguments in (["daemon-reload"], ["enable", unit.name], ["restart", unit.name]):
        if subprocess.run(["systemctl", *arguments]).returncode:
            raise UsageError(f"systemctl {arguments[0]} failed; see: journalctl -u {unit.stem}")
    return unit
