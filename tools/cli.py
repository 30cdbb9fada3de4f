"""The `edge-spkr-tools` command."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

from edge_spkr.cli.common import Arguments, ShowVersion, add_command, columns, note, output, run_command
from edge_spkr.cli.outputs import check_output, kind_of
from edge_spkr.core.c_arrays import c_source
from edge_spkr.core.calibration_table import rarest_rate
from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError, missing_extra

from .export import files as exporting
from .frontend.tables import EXPONENTS, SHAPES, WARPS, WINDOWS, FrontendSpec


@contextmanager
def needing(extra: str, feature: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise missing_extra(f"{feature} ({error.name})", extra) from None


def train(args: Arguments) -> None:
    """Train, quantise and calibrate a model. An interrupted run resumes when started again."""
    with needing("train", "Training"):
        import torch

        from .calibration import figures
        from .training.train import Job, train

    if not args.overwrite and kind_of(args.output) == "model":
        raise UsageError(f"{args.output} is a model already; choose another name, or use --overwrite")
    check_output(
        args.output, filter(None, [args.teacher, args.corpus, args.checkpoint, args.start]), may_replace="model"
    )
    if args.places < 1:
        raise UsageError("--places must be 1 or more")
    if args.steps is not None and args.steps < 1:
        raise UsageError("--steps must be 1 or more")
    if args.threads:
        torch.set_num_threads(args.threads)
    spec = FrontendSpec(**{field.name: getattr(args, field.name) for field in fields(FrontendSpec)})
    checkpoint = args.checkpoint or args.output.with_name(f"{args.output.name}.checkpoint")
    job = Job(
        args.corpus,
        checkpoint,
        args.calibrate,
        args.noise,
        args.rooms,
        spec,
        args.steps,
        args.seed,
        args.teacher,
        args.unlabelled,
        args.places,
        args.network,
        args.start,
        args.batch,
        args.device,
    )
    model, measured = train(job, note)
    args.output.write_bytes(model.data)
    if not args.checkpoint:
        checkpoint.unlink()
    print(columns(figures.held_out_rows(measured)))
    if (rarest := rarest_rate(model, "free", "default")) > 0.001:
        note(
            f"The trials support false-accept rates only down to {rarest:.2g}: the default threshold is a strict guess."
        )
    note(f"Wrote {args.output}")


def export(args: Arguments) -> None:
    """Write a model as a C array (.c or .h) or its network as TFLite (.tflite)."""
    paths = [*args.paths, *filter(None, [args.output])]
    if len(paths) not in (1, 2) or paths[-1].suffix not in (".c", ".h", ".tflite"):
        raise UsageError("usage: export [MODEL] OUT, where OUT ends in .c, .h or .tflite")
    model, out = Model.load(paths[0] if len(paths) == 2 else args.model), paths[-1]
    check_output(out)
    if args.lean:
        model = exporting.lean(model)
    if out.suffix == ".tflite":
        exporting.write_tflite(model, out)
    else:
        out.write_text(c_source(model.data, args.symbol), encoding="ascii")
    note(f"Wrote {out}")


def inspect(args: Arguments) -> None:
    """Describe a model."""
    found = exporting.describe(Model.load(args.model))
    rows = [
        (key.replace("_", " "), item)
        for key, value in found.items()
        for item in (
            value
            if isinstance(value, list)
            else [f"{k}: {v}" for k, v in value.items()]
            if isinstance(value, dict)
            else [value]
        )
    ]
    output(args, found, columns(rows))


def bench(args: Arguments) -> None:
    """Time the default model beside its peers, in one run on one thread."""
    with needing("bench", "The benchmark"):
        from .bench import run_benchmarks

        tables = run_benchmarks(args.audio, args.only, args.peer)
    output(args, tables, "\n\n".join(f"{title}\n{columns(rows)}" for title, rows in tables.items()))


def phone(args: Arguments) -> None:
    """Write the phone-owner check: a static web app that runs the core as WebAssembly."""
    from .phone import build_app

    size = build_app(args.out, Model.load(args.model))
    note(f"Wrote {args.out} ({size / 1e6:.2f} MB).")
    note(f"To try it here: python -m http.server --bind 127.0.0.1 --directory {args.out}")


def lab(args: Arguments) -> None:
    """Compare features, classifiers and fusions on your own data."""
    with needing("lab", "The lab"):
        from .lab.command import run_lab

        run_lab(args)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="edge-spkr-tools", description="The offline toolchain of edge-spkr.")
    parser.add_argument("--version", action=ShowVersion)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    added = {
        handler: add_command(commands, handler.__name__, handler, store=False)
        for handler in (train, export, inspect, bench, phone, lab)
    }

    add = added[train].add_argument
    add(
        "corpus",
        metavar="CORPUS",
        type=Path,
        help="a folder for each speaker, a LibriSpeech tree, or a manifest (file, speaker, text)",
    )
    add("-o", "--output", metavar="FILE", type=Path, default=Path("model.spkr"))
    add(
        "--calibrate",
        metavar="FOLDER",
        type=Path,
        nargs="+",
        default=[],
        help="trial folders of other speakers (default: hold some out)",
    )
    add("--noise", metavar="DIR", type=Path, help="noises to mix in (default: CORPUS/noise, if beside CORPUS/speech)")
    add("--rooms", metavar="DIR", type=Path, help="measured room responses (default: CORPUS/rooms, likewise)")
    add("--network", choices=["small", "large"], help="its shape (default: that of --start, or else small)")
    add(
        "--start",
        metavar="FILE",
        type=Path,
        help="float weights to go on from: recipe/weights/large.pt, or a checkpoint",
    )
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where the network and the teacher run")
    add("--batch", type=int, default=48, help="crops of speech in each step, a multiple of 8 (default: 48)")
    add("--steps", type=int, help="training steps of the embedder (default: 60 passes over the speech)")
    add("--teacher", metavar="FILE", type=Path, help="a published x-vector model to learn from: .espdl or .onnx")
    add("--unlabelled", metavar="DIR", type=Path, nargs="+", default=[], help="more speech, for the teacher to label")
    add("--places", type=int, default=2, help="simulated places of each kind to calibrate in (default: 2)")
    add("--overwrite", action="store_true", help="replace the output if it is a model")
    add(
        "--checkpoint",
        metavar="FILE",
        type=Path,
        help="where to keep the training state (default: beside the output, until done)",
    )
    add("--seed", type=int, default=0)
    add("--threads", type=int, help="results repeat exactly for the same number")
    for option, choices in (("features", WARPS), ("shape", SHAPES), ("compression", EXPONENTS), ("window", WINDOWS)):
        add(f"--{option}", choices=list(choices), default=getattr(FrontendSpec, option))
    add("--filters", type=int, default=FrontendSpec.filters)
    add(
        "--coefficients", type=int, default=FrontendSpec.coefficients, help="static cepstra; deltas fill the rest of 48"
    )

    add = added[export].add_argument
    add("paths", metavar="[MODEL] OUT", type=Path, nargs="*", help="the model defaults to the built-in one")
    add("-o", "--output", type=Path, help="OUT, as an option")
    add("--lean", action="store_true", help="leave out the classical matchers, which the default backend does not use")
    add("--symbol", default="spkr_model_data", help="the C array's name")
    added[inspect].add_argument("model", metavar="MODEL", type=Path, nargs="?", help="default: the built-in one")
    added[bench].add_argument(
        "audio", metavar="FILE", type=Path, nargs="?", help="3 s of speech or more (default: a synthetic clip)"
    )
    added[bench].add_argument(
        "--only", nargs="+", choices=["frontend", "peers", "rates", "files", "network", "identify", "stages", "phone"]
    )
    added[bench].add_argument(
        "--peer",
        metavar="MODEL.onnx",
        type=Path,
        help="a peer with WeSpeaker's front end, such as Espressif's sv_tdnn_tiny (default: Resemblyzer, if it is "
        "installed)",
    )
    added[phone].add_argument("out", metavar="OUT", type=Path)
    for handler in (export, phone):
        added[handler].add_argument("--model", metavar="FILE", type=Path, help="default: the built-in one")
    for handler in (inspect, bench):
        added[handler].add_argument("--json", action="store_true")

    add = added[lab].add_argument
    add("grid", metavar="GRID", nargs="?", help="a TOML file, or the name of a preset")
    add("--list", action="store_true", help="name everything on offer")
    add("--train", metavar="FOLDER", type=Path, help="in place of the grid's training folder")
    add("--trials", metavar="FOLDER", type=Path, nargs="+", help="in place of the grid's trial folders")
    add(
        "--data",
        metavar="DIR",
        type=Path,
        help="where the grid's relative folders are (default: beside the grid; for a preset, here)",
    )
    add(
        "-o",
        "--out",
        metavar="DIR",
        type=Path,
        default=Path("lab-results"),
        help="for the table, the report and the cache",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(build_parser(), arguments)
