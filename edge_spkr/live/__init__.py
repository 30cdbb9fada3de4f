"""Live audio: the microphone, finding utterances, and checking the set-up."""
