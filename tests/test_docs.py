"""The commands and the Python that the docs show, run as a reader would run them."""

import doctest
import re
import runpy
import shlex
import shutil

import numpy as np
import pytest

import edge_spkr
from edge_spkr import cli
from edge_spkr.audio.demo_clips import DIGIT_TAKES
from edge_spkr.cli.common import parse_command
from edge_spkr_tools import cli as tools_cli
from support.needs import need_module, need_program
from support.speech import MODEL, RATE, ROOT, enrol_synthetic, synthetic, synthetic_digits, write_wav

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"edge-spkr": cli, "edge-spkr-tools": tools_cli}
# These need a microphone, a corpus or minutes, or never end. Other tests run them; here their options must parse.
ONLY_PARSED = {"listen", "doctor", "lock", "kiosk", "wyoming", "calibrate", "train", "bench", "lab"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [
        words for line in lines if (words := shlex.split(line.split(" > ")[0], comments=True)) and words[0] in PROGRAMS
    ]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A folder with the files that the docs name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDGE_SPKR_PASSPHRASE", "correct horse")
    clips = {"a": "owner-take-1", "b": "owner-take-2", "c": "owner-take-3", "attempt": "owner-attempt"}
    clips |= {"other-day": "owner-digits-1", **{str(n): take.stem for n, take in enumerate(DIGIT_TAKES, 1)}}
    for name, clip in clips.items():
        write_wav(tmp_path / f"{name}.wav", synthetic(clip))
    write_wav(tmp_path / "answer.wav", synthetic_digits("40917"))
    (tmp_path / "takes.csv").write_text(
        "file,text\n" + "".join(f"{n}.wav,{t}\n" for n, t in enumerate(DIGIT_TAKES.values(), 1))
    )
    (tmp_path / "model.spkr").write_bytes(MODEL.data)
    (tmp_path / "trials").mkdir()
    shutil.copy(write_wav(tmp_path / "trials" / "other.wav", synthetic("stranger-attempt")), tmp_path)
    (tmp_path / "trials" / "enroll.tsv").write_text("profile\tfile\nann\t../a.wav\nann\t../b.wav\n")
    (tmp_path / "trials" / "trials.tsv").write_text(
        "profile\tfile\tkind\nann\t../c.wav\towner\nann\tother.wav\tstranger\n"
    )
    return tmp_path


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_the_commands(page, home, capsys):
    for program, *arguments in commands(page):
        args = parse_command(PROGRAMS[program].build_parser(), arguments)
        has_files = any(getattr(args, name, None) for name in ("file", "files", "takes", "undo"))
        is_live = arguments[0] in ("enroll", "verify", "identify") and not has_files
        if arguments[0] == "phone":
            need_program("clang", "wasm-ld")
        if arguments[-1].endswith(".tflite"):
            need_module("tflite")
        if not (is_live or arguments[0] in ONLY_PARSED):
            assert PROGRAMS[program].main(arguments) == 0, (arguments, capsys.readouterr())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python(page, home, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
    assert "Welcome" in capsys.readouterr().out


def example(name, monkeypatch, *arguments):
    monkeypatch.setattr("sys.argv", [name, *arguments])
    return runpy.run_path(str(ROOT / "examples" / name))


def test_the_script_example(home, room, monkeypatch, capsys):
    clips, show = iter(f"owner-phrase-{n}" for n in (1, 2, 3, 4)), print

    def answer(request):
        show(request)
        room.play(synthetic(next(clips)), after=0.3)

    for method in (edge_spkr.Verifier.listen, edge_spkr.Verifier.enroll_live):
        monkeypatch.setitem(method.__kwdefaults__, "ask", answer)
    example("script.py", monkeypatch, "ann")
    assert "Welcome, ann." in capsys.readouterr().out


def test_the_asyncio_example(home, monkeypatch, capsys):
    with edge_spkr.Verifier("store") as verifier:
        enrol_synthetic(verifier, "ann", "free")
    example("with_asyncio.py", monkeypatch, "attempt.wav", "other.wav")
    assert capsys.readouterr().out == "attempt.wav ann\nother.wav nobody\n"


def test_the_web_service_example(home, monkeypatch):
    service = example("web_service.py", monkeypatch)
    with service["verifier"] as verifier:
        enrol_synthetic(verifier, "bo", "challenge")
        post = service["app"].test_client().post
        answer = write_wav(home / "said.wav", synthetic_digits(post("/bo/prompt").json["digits"])).read_bytes()
        assert post("/bo/answer", data=answer).json == {"accepted": True}
        assert post("/bo/answer", data=answer).status_code == 409
        assert [post("/bo/prompt").status_code for _ in range(6)] == [200] * 5 + [429]
        assert post("/bo/answer", data=b"not audio").json == post("/cy/prompt").json == {"accepted": False}


def test_the_interface_page_is_current_and_its_examples_hold(home):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert page == runpy.run_path(str(ROOT / "scripts" / "make_api_page.py"))["page"]()
    for example in blocks(ROOT / "docs" / "api.md", "pycon"):
        shutil.rmtree("store", ignore_errors=True)
        with edge_spkr.Verifier("store") as verifier:
            verifier.enroll("ann", ["a.wav", "b.wav", "c.wav"])
            given = {
                "edge_spkr": edge_spkr,
                "verifier": verifier,
                "blocks": np.array_split(synthetic("owner-attempt"), RATE // 100),
            }
            failed, tried = doctest.DocTestRunner().run(
                doctest.DocTestParser().get_doctest(example, given, "api", None, 0)
            )
        assert tried and not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], (
            link
        )
