"""Enrols you at the microphone the first time, and checks you after that. Usage: python script.py NAME"""

import sys

import edge_spkr

name = sys.argv[1]
with edge_spkr.Verifier("store") as verifier:
    if name not in [person.name for person in verifier.people()]:
        verifier.enroll_live(name, mode="phrase")
    lockout = verifier.lockout(name)
    if not lockout.count():
        sys.exit(f"Too many failures. Wait {lockout.seconds_left():.0f} s.")
    result = verifier.listen(name)
    lockout.settle(result)
    print(f"Welcome, {name}." if result else result.advice)
