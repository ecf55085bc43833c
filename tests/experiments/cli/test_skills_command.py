import json
import signal

import pytest

import invmdp
from invmdp.experiments.cli import main
from invmdp.skills.neural.learner import SkillLearner

PICTURES = {"trajectories.png", "ends.png", "ends_by_skill.png", "skills.gif"}


def summary_and_files(folder):
    return json.loads((folder / "summary.json").read_text()), {f.name for f in folder.iterdir()}


def test_a_text_map_gives_figures_pictures_and_a_chain(tmp_path):
    (drawn := tmp_path / "map.txt").write_text("S....\n.##.G\n")
    out = tmp_path / "run"
    assert main(["skills", str(drawn), "--horizon", "2", "--goal", "1,4", "--out", str(out)]) == 0
    summary, files = summary_and_files(out)
    assert summary["effective_skills"] == summary["ceiling"] == 4
    assert (summary["open_loop_empowerment_bits"], summary["open_loop_empowerment"]) == (2, "exact")
    assert (summary["goal_reached"], summary["goal_steps"]) == (True, 5)
    assert PICTURES | {"empowerment.png", "model.safetensors"} <= files


def test_an_interrupted_neural_run_loads_and_resumes(tmp_path, monkeypatch):
    out, learn = tmp_path / "run", SkillLearner.learn
    # A shell's background jobs ignore the signal, and the command respects that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupted(learner):
        if learner.gradient_steps == 4:
            signal.raise_signal(signal.SIGINT)
        return learn(learner)

    options = ["--horizon=3", "--skills=2", "--steps=400", "--num-envs=16", "--rollouts=2"]
    options += ["--trainer", "{checkpoint_seconds: 0}", "--out", str(out)]
    with monkeypatch.context() as patch:
        patch.setattr(SkillLearner, "learn", interrupted)
        assert main(["skills", "invmdp/PointMass-v0", *options]) == 130
    assert 0 < invmdp.load(out).env_steps < 400
    assert main(["skills", "--resume", str(out)]) == 0
    summary, files = summary_and_files(out)
    assert (summary["method"], summary["env_steps"]) == ("diayn", 400)
    assert PICTURES | {"curves.png"} <= files
    assert "diayn/effective_skills" in (out / "metrics.csv").read_text()


@pytest.mark.parametrize("bad", ["--empowerment=ajar", "--rollouts=1", "--horizon=0", "--goal=far"])
def test_bad_input_is_one_line_and_leaves_nothing(bad, tmp_path, capsys):
    assert main(["skills", "invmdp/SmallRooms-v0", bad, "--out", str(tmp_path / "run")]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not (tmp_path / "run").exists()
