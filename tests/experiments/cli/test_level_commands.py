import csv
import json
from pathlib import Path

import pytest
from PIL import Image

import invmdp
from invmdp.experiments.cli import main

ROOMS = (
    "#######\n#     #\n# @$. #\n#     #\n#     #\n#######\n",
    "#######\n#     #\n#@$ . #\n#  #  #\n#     #\n#######\n",
    "#######\n#  .  #\n#     #\n#  $  #\n#@    #\n#######\n",
)
FEWEST_STEPS = (1, 2, 4)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("n_levels", [1, 3])
def test_a_collection_is_played_in_order_and_filmed(n_levels):
    Path("levels.xsb").write_text("\n".join(ROOMS[-n_levels:]))
    assert main(["plan", "levels.xsb", "--episodes", "3", "--out", "run"]) == 0
    rows = csv.DictReader(Path("run/metrics.csv").read_text().splitlines())
    steps = [float(row["episode/steps"]) for row in rows if row["episode/steps"]]
    assert steps == list(FEWEST_STEPS[-n_levels:] * 3)[:3]
    assert Image.open("run/episode.gif").n_frames == sum(steps[:n_levels]) + n_levels


def test_one_level_with_too_many_states_for_a_table_gets_the_local_model():
    floor = "#        #\n"
    Path("large.xsb").write_text(f"{'#' * 10}\n{floor}# $$$$ @ #\n# ....   #\n{floor}{'#' * 10}")
    assert invmdp.train_planner("large.xsb", steps=1000).summary()["model"] == "local"


def test_reproduce_plays_as_many_levels_as_asked_and_skips_boxoban_without_its_folder():
    options = ["--cases", "boxoban", "firm-lakes", "--levels", "3", "--repeats", "1"]
    assert main(["reproduce", "grids", *options, "--out", "run"]) == 0
    summary = json.loads(Path("run/summary.json").read_text())
    assert "--boxoban" in summary["notes"][0]
    assert [(row["solved"], row["shortest"]) for row in summary["firm-lakes"]] == [("3/3", 3)]
