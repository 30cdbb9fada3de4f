"""Rounds float weights to int8: those of stage 4 or, without them, the committed ones."""

from __future__ import annotations

from edge_spkr.cli.common import note
from edge_spkr_tools.training.card import commit, describe_data, with_card
from edge_spkr_tools.training.train import rounded
from edge_spkr_tools.training.weights import load_embedder, read_weights

from .training_data import base_model, shipped_card, training_speech
from .work import Work


def run(work: Work) -> None:
    for network in work.networks:
        weights = work.float_weights(network)
        if not weights:
            note(f"There are no float weights of {network}, so the next stage takes the shipped int8 ones.")
            continue
        voices, recordings = training_speech(work)
        card = shipped_card(network)
        if weights.parent == work.folder:
            card |= {
                "data": describe_data(voices, recordings),
                "steps": read_weights(weights)["steps"],
                "commit": commit(),
            }
        model = rounded(load_embedder(weights), base_model(), voices, recordings, seed=0)
        work.made(f"{network}.rounded").write_bytes(with_card(model, card).data)
