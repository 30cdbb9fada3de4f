"""Trains each network from random weights. It takes hours, and goes on from its checkpoint when started again."""

from __future__ import annotations

import hashlib

import torch

from edge_spkr.errors import UsageError
from edge_spkr_tools.training.batches import GROUP_CROPS
from edge_spkr_tools.training.loop import Recipe, train_embedder
from edge_spkr_tools.training.teacher import Teacher

from .corpora import TEACHER, TEACHER_SHA256
from .training_data import base_model, shipped_card, training_speech
from .work import Work


def run(work: Work) -> None:
    teacher_file = work.downloads / "teacher" / TEACHER
    if hashlib.sha256(teacher_file.read_bytes()).hexdigest() != TEACHER_SHA256:
        raise UsageError(f"{teacher_file} is not the published teacher; delete its folder, and run stage 1 again")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    voices, recordings = training_speech(work)
    for network in work.networks:
        card = shipped_card(network)
        recipe = Recipe(card["steps"], network=network, groups=card["batch"] // GROUP_CROPS, device=device)
        teacher = Teacher(teacher_file, device)
        train_embedder(voices, recordings, base_model(), teacher, recipe, work.made(f"{network}.pt"))
