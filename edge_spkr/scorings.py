"""Which model a new enrolment uses, and how each of a store's models is run."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from .attempt import Scoring
from .core.model import Model, Profile
from .errors import ModelError
from .store import models
from .store.roster import Roster, built_in_model


class Scorings:
    def __init__(
        self, roster: Roster, given: Model | None, backend: str, far: float | None, engine: str, embedder: Any
    ) -> None:
        self._roster, self._backend, self._far, self._engine, self._embedder = roster, backend, far, engine, embedder
        self._scorings: dict[str, Scoring] = {}
        self.chosen = self._choose(given)

    def _choose(self, given: Model | None) -> Model | None:
        """The model that the caller wants for new enrolments, if they named a model or an embedder."""
        stored = self._roster.model_for_enrolling()
        if "OUTS" in stored.sections and (given is None or _voice_sections(given) == _voice_sections(stored)):
            return None
        if self._embedder is not None and "OUTS" not in (given or stored).sections:
            from .embedders.outside import attach

            with_it, self._embedder = attach(
                given or (built_in_model() if "ocoh" in stored.sections else stored), self._embedder
            )
            return self._roster.model(with_it.identity) or with_it
        if given and self._roster.model(given.identity) and not models.was_stored(self._roster.store, given):
            raise ModelError(
                f"the store in {self._roster.store.folder} holds this model with another calibration; leave out "
                "--model, or use a new store"
            )
        return given

    def of(self, model: Model) -> Scoring:
        known = self._scorings.get(model.identity)
        if known and known.model is model:
            return known
        embedder = engine = None
        if "OUTS" in model.sections:
            embedder = known.embedder if known else self._embedder_of(model)
        if self._engine == "tflite":
            from .embedders.tflite_engine import TfliteEngine

            engine = TfliteEngine(model)
        self._scorings[model.identity] = scoring = Scoring(model, self._backend, self._far, engine, embedder)
        return scoring

    def _embedder_of(self, model: Model) -> Any:
        from .embedders.outside import embedder_of

        try:
            return embedder_of(model, self._embedder, self._roster.store)
        except ModelError:
            if self._embedder is None or model.identity == (self.chosen or self._roster.model_for_enrolling()).identity:
                raise
        # The one given is for new enrolments, and this is an earlier one.
        return embedder_of(model, None, self._roster.store)

    def for_enrolling(self) -> Scoring:
        if self.chosen:
            return self.of(self._roster.model(self.chosen.identity) or self.chosen)
        return self.of(self._roster.model_for_enrolling())

    def by_model(self, claimed: list[Profile]) -> list[tuple[Scoring, list[Profile]]]:
        groups = defaultdict(list)
        for profile in claimed:
            groups[profile.model].append(profile)
        return [(self.of(model), its) for model, its in groups.items()]


def _voice_sections(model: Model) -> dict[str, bytes]:
    return {tag: bytes(content) for tag, content in model.sections.items() if tag.isupper() and tag != "OUTS"}
