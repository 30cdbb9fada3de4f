"""The lab's command, on a little real speech."""

import csv

import numpy as np
import pytest

from edge_spkr_tools.lab.grid import CLASSIFIERS, FEATURES, preset_names, read_grid
from support.speech import RATE, real_digits, write_wav


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, people = tmp_path_factory.mktemp("data"), range(4)
    for number in range(4, 12):
        write_wav(folder / "train" / str(number) / "a.wav", real_digits(number, "0123456789", 0)[: 5 * RATE])
    for person, take in np.ndindex(4, 6):
        write_wav(folder / "pin" / f"{person}-{take}.wav", real_digits(person, "1508", take))
    takes = [f"{person},{person}-{take}.wav" for person in people for take in range(3)]
    trials = [f"{a},{b}-{n}.wav,{'owner' if a == b else 'stranger'}" for a in people for b in people for n in (3, 4, 5)]
    (folder / "pin" / "enroll.csv").write_text("\n".join(["profile,file", *takes]))
    (folder / "pin" / "trials.csv").write_text("\n".join(["profile,file,kind", *trials]))
    return folder


def run(tool, data, out, compare):
    (data / "grid.toml").write_text(f'train = "train"\ntrials = ["pin"]\ndefaults.size = 8\n[[compare]]\n{compare}')
    assert tool("lab", data / "grid.toml", "-o", out).status == 0
    return list(csv.DictReader((out / "results.tsv").read_text().splitlines(), delimiter="\t"))


@pytest.mark.parametrize(
    ("compare", "count"),
    [
        (f"features = {list(FEATURES)}", len(FEATURES)),
        (f"classifier = {list(CLASSIFIERS)}", len(CLASSIFIERS)),
        ('features = "mfcc+pncc"\nclassifier = ["svm", "ivector"]\nfusion = ["feature", "model", "score"]', 6),
        ('transform = ["pca", "ppca"]\nsilence = ["energy", "energy-centroid"]\ndeltas = 2', 4),
    ],
    ids=["features", "classifiers", "fusions", "processing"],
)
def test_every_system_tells_speakers_apart(tool, data, tmp_path, compare, count):
    rows = run(tool, data, tmp_path, compare)
    assert len(rows) == count
    assert not [row for row in rows if float(row["eer_percent"]) > 35 or float(row["identified_percent"]) < 50]
    assert "<svg" in (tmp_path / "report.html").read_text() or "data:image" in (tmp_path / "report.html").read_text()


def test_a_second_run_comes_from_the_cache(tool, data, tmp_path):
    first = run(tool, data, tmp_path, 'features = "lpcc"')
    assert run(tool, data, tmp_path, 'features = "lpcc"') == first  # timings and all


def test_the_list_and_the_presets(tool):
    assert {*FEATURES, *CLASSIFIERS} <= set(tool("lab", "--list").out.splitlines())
    assert [name for name in preset_names() if read_grid(name)[0].comparisons()] == [
        "classifiers",
        "digits",
        "source",
        "spectral",
    ]


@pytest.mark.parametrize(("line", "named"), [('features = "mfc"', "'mfc' is not one of"), ("filtres = 3", "filters?")])
def test_a_wrong_grid_names_the_key(tool, tmp_path, line, named):
    (tmp_path / "grid.toml").write_text(f"[[compare]]\n{line}\n")
    ran = tool("lab", tmp_path / "grid.toml")
    assert ran.status == 2 and named in ran.err
