"""A challenge over HTTP. Usage: flask --app web_service run

POST /NAME/prompt gives five digits. POST a recording of them, as any audio file, to /NAME/answer."""

from flask import Flask, abort, request

import edge_spkr

app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = 5_000_000
verifier = edge_spkr.Verifier("store")
prompts: dict[str, edge_spkr.Prompt] = {}


@app.post("/<name>/prompt")
def prompt(name: str) -> dict:
    verifier.profile(name)
    if not verifier.lockout(name).count():  # each prompt counts, or one could be drawn to suit a recording
        abort(429)
    prompts[name] = drawn = edge_spkr.Prompt()
    return {"digits": drawn.digits}


@app.post("/<name>/answer")
def answer(name: str) -> dict:
    result = verifier.verify(name, request.get_data(), prompt=prompts.pop(name, None) or abort(409))
    verifier.lockout(name).settle(result, prompts=1)
    return {"accepted": result.accepted}  # a score would guide a guesser


@app.errorhandler(edge_spkr.EdgeSpkrError)
def refuse(error: edge_spkr.EdgeSpkrError) -> tuple[dict, int]:
    return {"accepted": False}, 400
