"""Checks the microphone, and measures the core's speed on this board."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..attempt import Attempt, Scoring
from ..audio.demo_clips import OWNER_ATTEMPT, OWNER_TAKES
from ..audio.sources import Audio, load
from ..core.attempt import Claim
from ..core.enrolment import CoreEnrolment
from ..core.header import REASONS
from ..core.model import Model, kernel_sets
from ..enrolment import Enrolment
from ..errors import MicrophoneError
from ..store.roster import Person
from ..terms import Reason
from ..wording import ADVICE
from .levels import Levels
from .microphone import Microphone, input_devices, output_devices


@dataclass
class Findings:
    kernels: str
    latency_ms: float
    cpu_percent: float  # of one core, while someone speaks
    devices: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    microphone: str | None = None
    channels: list[Levels] = field(default_factory=list)
    losses: int = 0
    refusal: Reason | None = None  # the reason why an enrolment would refuse what was heard
    people: list[Person] = field(default_factory=list)  # those who should enrol again
    prompt: str | None = None  # whether the lock could speak its prompt
    parts: dict[str, str] = field(default_factory=dict)  # what came of trying the lock's other parts
    fault: str | None = None

    def rows(self) -> list[tuple[str, str]]:
        rows = [("Kernels", self.kernels), ("Latency", f"{self.latency_ms:.2f} ms from the last sample to the verdict")]
        rows.append(("CPU load", f"{self.cpu_percent:.2f}% of one core while someone speaks"))
        rows += [("Input device", device) for device in self.devices]
        rows += [("Output device", device) for device in self.outputs]
        if self.microphone:
            rows += [("Listened to", self.microphone), ("Overflows", str(self.losses))]
        for number, levels in enumerate(self.channels):
            measured = f"level {levels.loudest_db:.0f} dBFS, noise {levels.background_db:.0f} dBFS"
            measured += f", DC offset {levels.dc_offset:.1%}, clipped {levels.clipped_fraction:.2%}"
            rows.append(
                (
                    f"Channel {number}",
                    f"{measured}: {'; '.join(levels.problems()) or 'good'}",
                )
            )
        if self.channels:
            rows.append(("For enrolling", ADVICE[self.refusal] if self.refusal else "good"))
        rows += [("Spoken prompt", self.prompt)] if self.prompt else []
        rows += self.parts.items()
        rows += [(person.name, person.note) for person in self.people]
        return [*rows, ("Fault", self.fault)] if self.fault else rows


def _speed(scoring: Scoring) -> tuple[float, float]:
    enrolment = Enrolment(scoring, "demo", "free")
    for take in OWNER_TAKES:
        enrolment.require(take)
    claims, speech, runs = [Claim(enrolment.finish())], load(OWNER_ATTEMPT, scoring.model), []
    for _ in range(5):
        started = time.process_time()
        latency_ms = Attempt(scoring, claims, speech.sample_rate).push_all(speech).finish().latency_ms
        runs.append((latency_ms, 100 * (time.process_time() - started) * speech.sample_rate / len(speech.samples)))
    latency_ms, cpu_percent = np.median(runs, axis=0).tolist()
    return latency_ms, cpu_percent


def enrolment_refusal(model: Model, audio: Audio) -> Reason | None:
    enrolment = CoreEnrolment(model, "free", lean=True)
    reason = REASONS[enrolment.add(audio.samples, audio.sample_rate).reason]
    if reason == "match":
        reason = REASONS[enrolment.finish()[1].reason]
    return None if reason in ("match", "too_short") else reason


def examine(
    scoring: Scoring, device: str | int | None, channel: int | None, seconds: float, ask_to_speak: Callable[[], None]
) -> Findings:
    findings = Findings(kernel_sets()[0], *_speed(scoring))
    try:
        for each in input_devices():
            offer = f"{each['max_input_channels']} channels, {each['default_samplerate']:.0f} Hz"
            findings.devices.append(f"{each['index']}: {each['name']} ({offer})")
        findings.outputs = [each["name"] for each in output_devices()]
        with Microphone(device, channel) as microphone:
            first = microphone.read()
            ask_to_speak()
            samples = np.concatenate(
                [microphone.read().samples for _ in range(round(seconds * first.sample_rate / len(first.samples)))]
            )
        findings.microphone, findings.losses = f"{microphone.name} at {first.sample_rate} Hz", microphone.losses
        findings.channels = [Levels.of(each, first.sample_rate) for each in samples.T]
        findings.refusal = enrolment_refusal(scoring.model, load(samples, scoring.model, first.sample_rate))
        if all(levels.dead for levels in findings.channels):
            findings.fault = "every channel is dead: the microphone is muted, unplugged or wired wrongly"
    except MicrophoneError as error:
        findings.fault = str(error)
    return findings
