"""What a test may lack on a user's machine. There it skips with the reason; in CI it fails."""

import importlib
import os
import shutil

import pytest


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_program(*names):
    for name in names:
        if not shutil.which(name):
            lacking(f"needs the program {name}")


def need_module(name):
    try:
        return importlib.import_module(name)
    except (ImportError, OSError):
        lacking(f'needs {name}: pip install ".[dev]"')
