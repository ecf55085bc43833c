"""One discovery for each seed, and the row that sums them up."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from ....agents.skills.agent import SkillAgent, discover_skills
from ....agents.skills.evaluation import evaluate_skills
from ....envs.spaces import Env
from ....skills.evaluation import Evaluation
from ...cases import Row
from ...runs.run import Run


@dataclass(frozen=True)
class Trial:
    agent: SkillAgent
    evaluation: Evaluation
    cpu_seconds: float
    """Of discovery alone."""


def trials(
    run: Run,
    make_env: Callable[[], Env],
    seeds: Sequence[int],
    rollouts: int | None = None,
    **settings: Any,
) -> list[Trial]:
    done: list[Trial] = []
    for seed in seeds:
        run.progress("seeds", len(done), len(seeds))
        began = time.process_time()
        agent = discover_skills(make_env, seed=seed, **settings)
        seconds = time.process_time() - began
        evaluation = evaluate_skills(agent, make_env(), seed=seed, rollouts=rollouts)
        done.append(Trial(agent, evaluation, seconds))
    return done


def row(name: str, done: list[Trial], scores: list[float] | None = None) -> Row:
    """Medians over the seeds. `scores` stands in for the rollouts' effective skills."""
    scores = scores or [trial.evaluation.effective_skills for trial in done]
    return {
        "skills": name,
        "effective": median(scores),
        "by seed": " ".join(f"{score:.4g}" for score in scores),
        "ceiling": done[0].evaluation.ceiling,
        "env steps": round(median(trial.agent.env_steps for trial in done)),
        "CPU seconds": median(trial.cpu_seconds for trial in done),
    }
