import csv
import re
import subprocess
import sys

import pytest

from edge_spkr.audio.demo_clips import CLIPS, DIGIT_TAKES, OWNER_ATTEMPT, OWNER_TAKES, STRANGER_ATTEMPT
from edge_spkr.evaluation.metrics import ErrorCurve
from edge_spkr.evaluation.trials import Trial, TrialSet
from support.speech import MODEL, hiss, synthetic, synthetic_digits, write_wav


def test_the_demo(command):
    ran = command("demo")
    assert ran.status == 0
    assert re.findall(r"(\w+): score .* threshold .* latency", ran.out) == ["accept", "reject", "accept", "reject"]


def test_enrol_verify_identify_list_remove(command, tmp_path):
    enrolled = command("enroll", "Zoë", *OWNER_TAKES)
    assert enrolled.status == 0 and "100%" in enrolled.err
    accepted = command("verify", "Zoë", OWNER_ATTEMPT, "--json")
    assert accepted.status == 0
    assert {"verdict", "reason", "score", "threshold", "speech_seconds", "latency_ms"} <= accepted.json.keys()
    assert command("verify", "Zoë", STRANGER_ATTEMPT).status == 1
    assert command("verify", "Zoë", write_wav(tmp_path / "quiet.wav", hiss(3))).status == 3
    assert command("identify", OWNER_ATTEMPT, "--json").json["name"] == "Zoë"
    nobody = command("identify", STRANGER_ATTEMPT, "--json")
    assert (nobody.status, nobody.json["name"]) == (1, None)
    assert [person["name"] for person in command("list", "--json").json["people"]] == ["Zoë"]
    assert command("remove", "Zoë").status == 0
    assert command("identify", OWNER_ATTEMPT).status == 1


def test_errors_are_status_2_and_a_refused_enrolment_is_3(command, tmp_path):
    (tmp_path / "model.spkr").write_bytes(b"ESPM")
    for arguments, cause in (
        (["verify", "nobody", OWNER_ATTEMPT], "not enrolled"),
        (["remove", "nobody"], "not enrolled"),
        (["enroll", "a", tmp_path / "absent.wav"], "absent.wav"),
        (["enroll", "a", *OWNER_TAKES, "--model", tmp_path / "model.spkr"], "truncated"),
        (["enroll", "a", *OWNER_TAKES, "--mode", "challenge"], "--text"),
        (["evaluate", tmp_path], "not a trial folder"),
    ):
        ran = command(*arguments, "--json")
        assert (ran.status, ran.json["verdict"]) == (2, "error") and cause in ran.err
    refused = command("enroll", "a", *OWNER_TAKES[:2], STRANGER_ATTEMPT)
    assert refused.status == 3 and STRANGER_ATTEMPT.name in refused.err


def test_a_challenge_from_files(command, tmp_path):
    (tmp_path / "takes.csv").write_text("File;Text\n" + "".join(f"{f};{text}\n" for f, text in DIGIT_TAKES.items()))
    assert command("enroll", "a", "--mode", "challenge", "--takes", tmp_path / "takes.csv").status == 0
    texts = ",".join(DIGIT_TAKES.values())
    assert command("enroll", "b", *DIGIT_TAKES, "--mode", "challenge", "--text", texts).status == 0
    answer = write_wav(tmp_path / "answer.wav", synthetic_digits("40917"))
    for name in "ab":
        statuses = [
            command("verify", name, answer, *more).status for more in (["--prompt", "40917"], ["--prompt", "40918"], [])
        ]
        assert statuses == [0, 1, 2]


def test_verifying_imports_nothing_heavy(command, tmp_path):
    command("enroll", "a", *OWNER_TAKES, "--store", tmp_path)
    arguments = ["-X", "importtime", "-m", "edge_spkr", "verify", "a", OWNER_ATTEMPT, "--store", tmp_path]
    imports = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(torch|scipy|sklearn|matplotlib|rich|sounddevice|flask|edge_spkr_tools)$", imports, re.M)
    assert not re.search(r"edge_spkr\.(evaluation|calibration)", imports)


ENROLMENTS = [["profile", "file"], *(["=owner", f"audio/owner-take-{n}.wav"] for n in (1, 2, 3))]
ENROLMENTS += [["<b>v</b>", f"audio/visitor-{clip}.wav"] for clip in ("take", "attempt")]
ENROLMENTS += [["refused", "audio/quiet.wav"]]
TRIALS = [
    ["profile", "file", "prompt", "kind"],
    ["=owner", "audio/owner-attempt.wav", "", "owner"],
    ["<b>v</b>", "audio/owner-attempt.wav", "", "stranger"],
    ["=owner", "audio/stranger-attempt.wav", "", "stranger"],
    ["<b>v</b>", "audio/visitor-attempt.wav", "", "owner"],
    ["=owner", "audio/quiet.wav", "", "stranger"],
    ["refused", "audio/stranger-attempt.wav", "", "stranger"],
]


@pytest.fixture
def trial_folder(tmp_path):
    for clip in CLIPS.glob("*-[at][ta]*.opus"):
        write_wav(tmp_path / "trials" / "audio" / f"{clip.stem}.wav", synthetic(clip.stem))
    write_wav(tmp_path / "trials" / "audio" / "quiet.wav", hiss(3))
    save_lists(tmp_path / "trials", lambda rows: "".join("\t".join(row) + "\n" for row in rows))
    return tmp_path / "trials"


def save_lists(folder, as_text):
    for name, rows in (("enroll", ENROLMENTS), ("trials", TRIALS)):
        (folder / f"{name}.tsv").write_bytes(as_text(rows).encode())


def test_evaluate(command, trial_folder, tmp_path):
    ran = command("evaluate", trial_folder, "--scores", tmp_path / "s.tsv", "--report", tmp_path / "r.html")
    assert ran.status == 0 and "0 of 4 stranger trials" in ran.out and "refused" in ran.err
    rows = list(csv.DictReader((tmp_path / "s.tsv").read_text().splitlines(), delimiter="\t"))
    assert [row["verdict"] for row in rows] == ["accept", "reject", "reject", "accept", "retry", "retry"]
    assert rows[0]["profile"] == "'=owner" and float(rows[-1]["score"]) == -100
    command("enroll", "a", *(trial_folder / row[1] for row in ENROLMENTS[1:4]))
    alone = command("verify", "a", trial_folder / "audio/owner-attempt.wav", "--json").json
    assert float(rows[0]["score"]) == pytest.approx(alone["score"], abs=1e-4)
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;v" in page and "<b>v" not in page and not re.search(r'(src|href)="http', page)


def test_no_output_replaces_a_store_a_model_or_an_input(command, tool, trial_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_SPKR_PASSPHRASE", "correct horse")
    command("enroll", "a", *OWNER_TAKES, "--store", tmp_path / "store")
    (tmp_path / "model.c").write_bytes(MODEL.data)
    (tmp_path / "link").symlink_to(tmp_path / "store" / "store.db")
    for precious in ("store/store.db", "link", "model.c", "trials/trials.tsv", "trials/audio/quiet.wav"):
        before = (path := tmp_path / precious).read_bytes()
        for arguments in (
            ["evaluate", trial_folder, "--scores"],
            ["evaluate", trial_folder, "--report"],
            ["backup", "--overwrite"],
        ):
            assert command(*arguments, path, "--store", tmp_path / "store").status == 2
        assert tool("export", path).status == 2 and path.read_bytes() == before


@pytest.mark.parametrize("delimiter", ",;\t")
def test_lists_as_spreadsheets_save_them(command, trial_folder, delimiter):
    clean = command("evaluate", trial_folder, "--json").json

    def saved(rows):
        rows = [[cell.title() for cell in rows[0]], [""] * len(rows[0]), *rows[1:], []]
        return "\ufeff" + "".join(delimiter.join(f'"{cell}"' for cell in row) + "\r\n" for row in rows)

    save_lists(trial_folder, saved)
    assert command("evaluate", trial_folder, "--json").json == clean


def test_a_bad_list_names_its_line(command, trial_folder):
    (trial_folder / "trials.tsv").write_text("profile\tfile\tkind\n=owner\taudio/quiet.wav\tfriend\n")
    ran = command("evaluate", trial_folder)
    assert ran.status == 2 and "line 2" in ran.err and "friend" in ran.err


def test_two_sessions_of_one_person_count_as_one_speaker(tmp_path):
    sessions = ["a1", "a2", "b1", "b2"]
    kinds = {True: "owner", False: "stranger"}
    trials = [Trial(p, f"{s}.wav", "", kinds[p[0] == s[0]]) for p in sessions for s in sessions if p != s]
    speakers = TrialSet("x", tmp_path, {name: [] for name in sessions}, trials).speakers()
    assert all(speaker == f"{key[0]}1" for key, speaker in speakers.items())


def test_error_rates_of_known_scores():
    curve = ErrorCurve([1, 3, 5, 7], [0, 0.5, 0.7, 2])
    assert curve.eer() == 0.25 and curve.min_dcf() == 0.25
    assert ErrorCurve([1, 1], [1, 1]).eer() == 0.5
