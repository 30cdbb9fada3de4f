"""A grid file, and the systems that it asks for. docs/lab.md describes the keys."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Literal

from edge_spkr.errors import UsageError, require_within
from edge_spkr.settings import from_table, read_settings

from ..frontend.tables import WARPS, FrontendSpec

PRESETS = Path(__file__).parent / "presets"
FEATURES = (
    *WARPS,
    *("lpc", "lpcc", "refl", "lar", "arcsin", "lsf", "formants", "plp", "pncc"),
    *("rmfcc", "mpdss", "rpcc", "glfcc", "prosody"),
)
CLASSIFIERS = (
    *("vq", "gmm", "gmm-ubm", "svm", "gmm-svm-serial", "gmm-svm-parallel", "ivector"),
    *("dtw", "hmm", "mlp", "rbf", "pnn", "embedding"),
)
VECTOR_CLASSIFIERS = ("svm", "ivector")
MOST_SYSTEMS = 2000


@dataclass(frozen=True)
class Analysis:
    """What decides the static features."""

    features: str = "mfcc"
    filters: int = 40
    shape: str = "triangular"
    compression: str = "log"
    window: str = "hamming"
    coefficients: int = 20
    order: int = 20

    def spec(self, features: str = "mfcc") -> FrontendSpec:
        return FrontendSpec(features, self.filters, self.shape, self.compression, self.window, self.coefficients)


@dataclass(frozen=True)
class System(Analysis):
    """`features` and `classifier` may each join several names with "+"."""

    deltas: int = 0
    delta_method: Literal["regression", "differencing"] = "regression"
    transform: Literal["none", "pca", "ppca"] = "none"
    dimensions: int = 20
    silence: Literal["core", "energy", "energy-centroid", "none"] = "core"
    subtract_mean: bool = False
    classifier: str = "vq"
    size: int = 64
    codebook: Literal["lbg", "k-means", "local-search"] = "lbg"
    rivals: Literal["cohort", "multi-class"] = "cohort"
    fusion: Literal["feature", "model", "score"] = "feature"
    weight: float = 1.0

    def __post_init__(self) -> None:
        for key, known in (("features", FEATURES), ("classifier", CLASSIFIERS)):
            for name in set(_names(getattr(self, key))) - set(known):
                raise UsageError(f"{key} = {name!r} is not one of: {', '.join(known)}")
        for name in _names(self.features):
            self.spec(name if name in WARPS else "mfcc")
        limits = {"order": (2, 32), "deltas": (0, 2), "dimensions": (1, 500), "size": (2, 1024), "weight": (0.01, 100)}
        for key, (low, high) in limits.items():
            require_within(key, getattr(self, key), low, high)
        if self.fusion == "model" and not set(_names(self.classifier)) <= {*VECTOR_CLASSIFIERS, "embedding"}:
            raise UsageError(f'fusion = "model" joins the vectors of {" or ".join(VECTOR_CLASSIFIERS)}; choose one')

    def analyses(self) -> list[Analysis]:
        options = {option.name: getattr(self, option.name) for option in fields(Analysis)}
        return [replace(Analysis(**options), features=name) for name in _names(self.features)]

    def scorers(self) -> list[System]:
        """The systems whose scores are fused to give this one's."""
        found = []
        for classifier in _names(self.classifier):
            if classifier == "embedding":  # it has its own features
                found.append(System(classifier=classifier))
                continue
            for features in _names(self.features) if self.fusion == "score" else [self.features]:
                fusion = self.fusion if "+" in features else "feature"
                found.append(replace(self, features=features, classifier=classifier, fusion=fusion, weight=1.0))
        return found


def _names(joined: str) -> list[str]:
    return [name.strip() for name in joined.split("+")]


@dataclass(frozen=True)
class Costs:
    stranger_named: float = 1.0
    owner_missed: float = 1.0
    wrong_name: float = 1.0
    owner_share: float = 0.5

    def __post_init__(self) -> None:
        for option in fields(self):
            highest = 1 if option.name == "owner_share" else 1e6
            require_within(f"costs.{option.name}", getattr(self, option.name), 0, highest)


@dataclass(frozen=True)
class Comparison:
    title: str
    systems: dict[str, System]  # by a label that gives what varies


@dataclass(frozen=True)
class Grid:
    compare: list[dict[str, Any]]
    title: str = "Lab results"
    train: str | None = None
    trials: list[str] = field(default_factory=list)
    background_speakers: int = 500
    seed: int = 0
    defaults: dict[str, Any] = field(default_factory=dict)
    costs: Costs = field(default_factory=Costs)

    def __post_init__(self) -> None:
        require_within("background_speakers", self.background_speakers, 2, 10_000)
        require_within("seed", self.seed, 0, 2**31)
        if not self.comparisons():
            raise UsageError("there is nothing to compare: add a [[compare]] table")

    def comparisons(self) -> list[Comparison]:
        return [self._expand(number, table) for number, table in enumerate(self.compare, 1)]

    def _expand(self, number: int, table: dict[str, Any]) -> Comparison:
        """Every key that holds a list multiplies the systems."""
        options = self.defaults | table
        title = str(options.pop("title", f"Comparison {number}"))
        choices = {key: value if isinstance(value, list) else [value] for key, value in options.items()}
        if not 1 <= prod(map(len, choices.values())) <= MOST_SYSTEMS:
            raise UsageError(f"{title}: its lists must give 1 to {MOST_SYSTEMS:,} systems")
        labelled = [key for key, values in choices.items() if len(values) > 1 or key in table]
        systems = {}
        for values in product(*choices.values()):
            chosen = dict(zip(choices, values, strict=True))
            words = [
                str(chosen[key]) if key in ("features", "classifier") else f"{key}={chosen[key]}" for key in labelled
            ]
            try:
                system = from_table(System, chosen, Path())
            except UsageError as error:
                raise UsageError(f"{title}: {error}") from None
            systems[" ".join(words) or f"{system.features} {system.classifier}"] = system
        return Comparison(title, systems)


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_grid(name: str) -> tuple[Grid, Path]:
    """From a preset's name or a file. Also gives the folder that its relative paths start from."""
    if name in preset_names():
        return read_settings(PRESETS / f"{name}.toml", Grid), Path()
    if not Path(name).exists():
        raise UsageError(f"{name} is neither a file nor a preset ({', '.join(preset_names())})")
    return read_settings(Path(name), Grid), Path(name).parent
