"""Names the speaker of each file without holding up the event loop. Usage: python with_asyncio.py FILE..."""

import asyncio
import sys

import edge_spkr


async def main(files: list[str]) -> None:
    with edge_spkr.Verifier("store") as verifier:
        results = await asyncio.gather(*(asyncio.to_thread(verifier.identify, file) for file in files))
    for file, result in zip(files, results, strict=True):
        print(file, result.name or "nobody")


asyncio.run(main(sys.argv[1:]))
