"""Synthesises the demo's clips with Piper. Needs: pip install piper-tts huggingface_hub scipy"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from scipy.signal import resample_poly

OUT = Path(__file__).parent.parent / "edge_spkr" / "data" / "demo"
VOICES = {
    "owner": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "stranger": "en/en_GB/cori/high/en_GB-cori-high.onnx",
    "visitor": "en/en_US/john/medium/en_US-john-medium.onnx",
}
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
PHRASE, GREETING = "Purple lanterns guard the garden.", "Hello, it's me again. Could you please open the front door?"
TAKES = [
    "The kettle had only just boiled when the postman knocked, holding a parcel far too large for the box.",
    "We usually walk along the river on Sundays, unless the wind is blowing hard from the north.",
    "My neighbour keeps six chickens and a very noisy goose, which chases every visitor to the gate.",
]
SCRIPT = {
    "owner": {
        **{f"take-{n}": text for n, text in enumerate(TAKES, 1)},
        **{f"phrase-{n}": PHRASE for n in range(1, 5)},
        **{
            f"digits-{n}": " | ".join(f"{DIGITS[int(digit)].title()}." for digit in said)
            for n, said in enumerate(["0123456789", "9753186420", "3806295174"], 1)
        },
        **{f"digit-{n}": f"{word.title()}." for n, word in enumerate(DIGITS)},
        "attempt": GREETING,
    },
    "stranger": {"attempt": GREETING, "phrase": PHRASE},
    "visitor": {"attempt": GREETING, "take": " ".join(TAKES[:2])},
}


def main() -> None:
    for role, file in VOICES.items():
        voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file + ending) for ending in ("", ".json")))
        for name, text in SCRIPT[role].items():
            chunks = [chunk for part in text.split("|") for chunk in voice.synthesize(part)]  # each said by itself
            samples = (
                resample_poly(np.concatenate([c.audio_float_array for c in chunks]), 16000, voice.config.sample_rate)
                / 2
            )
            soundfile.write(OUT / f"{role}-{name}.opus", samples, 16000, format="OGG", subtype="OPUS")


if __name__ == "__main__":
    main()
