"""Options as users type them, in flags and in YAML."""

import pytest

from invmdp import InvmdpError
from invmdp.experiments.cli import main
from invmdp.experiments.cli.commands.plan import Options
from invmdp.experiments.cli.parsing import parse

CLEAN = "env: Maze-v0\nsteps: 100000\ngoal: '3,4'\ndata: [a.npz]\nkwargs: {slip: 0.001}\n"
MEANT = Options(env="Maze-v0", steps=100_000, goal="3,4", data=["a.npz"], kwargs={"slip": 0.001})


def read(*arguments):
    return parse(Options, "plan", "", arguments)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n# mine\n{CLEAN}seed:\ntrainer:\n\n".encode(),
        b"env: Maze-v0\nsteps: 1e5\ngoal: 3,4\ndata: a.npz\nkwargs:\n    slip: 1e-3",
        b"env: Maze-v0\nsteps: 100,000\ngoal: [3, 4]\ndata:\n- a.npz\nkwargs.slip: .001\n",
        b'{"env": "Maze-v0", "steps": 100000.0, "goal": "3,4", "data": ["a.npz"],'
        b' "kwargs": {"slip": 1e-3}}',
    ],
)
def test_yaml_as_it_is_typed(content, tmp_path):
    (path := tmp_path / "mine.yaml").write_bytes(content)
    assert read("--config", str(path)) == MEANT


def test_flags_as_they_are_typed():
    flags = ["--steps", "1e5", "--goal", "3,4", "--data", "a.npz", "--kwargs.slip=1e-3"]
    assert read("Maze-v0", *flags) == MEANT
    assert read("--from=a", "--goal", "15") == Options(start_from="a", goal="15")
    assert read("--data", "a", "b", "--data=c").data == ["a", "b", "c"]
    assert read("--kwargs", "{'on': False}").kwargs == {"on": False}


def test_values_keep_their_meaning(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(
        "seed: 010\nwandb: off\nkwargs: {a: '1', b: {c: 1}}"
    )
    found = read(f"--config={path}", "--kwargs.b.d", "-0.5", "--cluster-settings.time=1:30:00")
    assert (found.seed, found.wandb, found.cluster_settings) == (10, None, {"time": "1:30:00"})
    assert found.kwargs == {"a": "1", "b": {"c": 1, "d": -0.5}}


def test_flags_outrank_the_config_wherever_they_stand(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(CLEAN + "from: 2024\ntrain-on: A-v0\n")
    found = read("--steps=5", "--data=b.npz", f"--config={path}", "--kwargs.stay=false")
    assert (found.steps, found.data, found.env) == (5, ["b.npz"], "Maze-v0")
    assert found.kwargs == {"slip": 0.001, "stay": False}
    assert (found.start_from, found.train_on) == ("2024", ["A-v0"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("step: 5", "unknown option 'step'; did you mean 'steps'"),
        ("steps: 1.5", "steps must be a whole number, not 1.5"),
        ("steps: 100 000", "steps must be a whole number"),
        ("seed: 1\nseed: 2", "line 2.*seed is given twice"),
        ("kwargs:\n\tslip: 1", "line 2.*indent with spaces"),
        ("seed=1", "one `name: value` on each line"),
        ("kwargs: 3", "kwargs"),
        ("kwargs: {slip:0.1}", "a space after each colon"),
        ("command: skills", "one of `invmdp skills`"),
        ("seed: !!python/object/apply:os.getpid []", "not plain YAML"),
        ("film: !!timestamp soon", "a value that YAML cannot read"),
        ("? kwargs" + ".a" * 5000 + "\n: 1", "32 levels of nesting"),
        ("kwargs" + ".a" * 20 + ": " + "[" * 20 + "]" * 20, "32 levels of nesting"),
        ("#" * 2**20 + "\n", "limit of 1 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_config_names_its_fault(text, cause, tmp_path):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InvmdpError, match=cause):
        read("--config", str(path))


def chained(first, link, count):
    """A mapping in which each value is made of aliases of the one before."""
    links = (f"a{i}: &a{i} {link.replace('*', f'*a{i - 1}')}" for i in range(1, count))
    return f"{{a0: &a0 {first}, {', '.join(links)}}}"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("&a {b: *a}", "an alias inside its own anchor"),
        ("[" * 200_000 + "]" * 200_000, "32 levels of nesting"),
        (chained("[1]", "[*]", 40), "32 levels of nesting"),
        (chained("[1]", "[*, *, *, *, *, *, *, *, *]", 12), "1 MiB once its aliases"),
        (chained("{b: 1}", "{<<: [*, *, *, *, *, *, *, *, *]}", 12), "1 MiB once its aliases"),
    ],
    ids=["loop", "brackets", "deep aliases", "alias bomb", "merge bomb"],
)
def test_endless_values_are_refused_wherever_they_come_from(value, cause, tmp_path, capsys):
    (tmp_path / "config.yaml").write_text(f"command: plan\nkwargs: {value}")
    for given in (f"--config={tmp_path}", f"--resume={tmp_path}", f"--kwargs={value}"):
        assert main(["plan", given]) == 1
        assert cause in capsys.readouterr().err
    for flag in ("--kwargs.a", "--steps", "--goal", "--kwargs" + ".a" * 5000):
        assert main(["plan", f"{flag}={value}"]) == 1
        [line] = capsys.readouterr().err.splitlines()
        assert len(line) < 1100


def test_a_flag_nests_as_deeply_as_a_config_and_no_deeper(tmp_path):
    def both(levels):
        key = "kwargs" + ".a" * levels
        (path := tmp_path / "mine.yaml").write_text(f"{key}: [1]")
        return f"--config={path}", f"--{key}=[1]"

    config, flag = both(30)
    assert read(config) == read(flag)
    for given in both(31):
        with pytest.raises(InvmdpError, match="32 levels"):
            read(given)
    with pytest.raises(InvmdpError, match="--steps takes one value"):
        read("--steps.a=1")
