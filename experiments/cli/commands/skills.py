"""`invmdp skills`: discover skills, then judge them by real rollouts."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ....agents.skills.agent import SkillAgent, discover_skills, observations_of
from ....agents.skills.evaluation import evaluate_skills
from ....agents.skills.settings import SkillSettings, Table
from ....agents.skills_reaching import reach
from ....contracts.settings import Bounds
from ....envs.factory import make
from ....envs.spaces import Env
from ....planners.goals.parsing import GoalParser
from ....skills.empowerment import empowerment
from ....skills.features import Feature
from ....skills.inferred.policies import max_policies
from ....skills.inferred.reachable import ReachableMDP
from ...runs.run import Run
from ..options import EnvOptions

_MOST_MAPPED = 50_000
"""The map needs a search from every state, so a larger world gets one only if it is asked for."""


@dataclass(frozen=True, kw_only=True)
class Options(SkillSettings, EnvOptions):
    feature: str | None = None
    """Tell skills apart by this alone: position, a key of a Dict observation, or columns as 0,1."""
    empowerment: Literal["open", "closed"] | None = None
    """open or closed: the loop of the empowerment map. By default it is drawn only in a
    deterministic world, where it is quick and both are the same."""
    goal: str | None = None
    """Afterwards, chain skills to this goal, in a mission's words or as ROW,COLUMN. It is also
    what a homomorphism preserves."""
    rollouts: Annotated[int, Bounds(least=2)] | None = None
    """Evaluation rollouts for each skill. By default up to 200; fewer if they always end alike."""


def execute(options: Options, run: Run) -> None:
    env, name = options.make_env(), options.env
    if env is not None and options.goal is not None:
        _check_goal(options.goal, env)
    agent = discover_skills(
        None
        if name is None
        else lambda: make(name, options.layout, options.view, **options.kwargs),
        feature=options.feature,
        goal=options.goal,
        data=options.data,
        monitor=run,
        evaluation_env=env,
        **SkillSettings.within(options),
    )
    run.save_model(agent)
    run.report(agent.summary())
    if agent.table is not None:
        _report_model(agent, agent.table, options.empowerment, run)
    elif options.empowerment:
        run.note("Empowerment needs a model, so no map is drawn; add --in-model.")
    if env is None:
        run.note("No env is given, so the skills are saved but not evaluated.")
        return
    _evaluate(agent, env, options, run)
    if options.goal is not None:
        attempt = reach(agent, env, env.reset(seed=options.seed)[0], options.goal)
        chain = " ".join(map(str, attempt.skills))
        run.report({"goal_reached": attempt.success, "goal_steps": attempt.steps, "chain": chain})


def _check_goal(goal: str, env: Env) -> None:
    """A mistyped goal should fail before training, not after it."""
    feature = Feature(env.observation_space)
    if feature.continuous:
        observations_of(goal, feature.codec)
    else:
        GoalParser(env.observation_space)(goal)


def _evaluate(agent: SkillAgent, env: Env, options: Options, run: Run) -> None:
    from ...pictures.skills import draw

    evaluation = evaluate_skills(agent, env, seed=options.seed, rollouts=options.rollouts)
    run.report(evaluation.summary())
    run.log({"evaluation/effective_skills": evaluation.effective_skills})
    if evaluation.estimate.startswith("lower bound"):
        run.note(
            "Rollouts too seldom ended alike for more than a lower bound; ask for more "
            "--rollouts, or tell ends apart by a --feature."
        )
    draw(agent, evaluation, run)


def _report_model(agent: SkillAgent, table: Table, loop: str | None, run: Run) -> None:
    """Empowerment from the likeliest start, and its map."""
    from ...pictures.empowerment import empowerment_map

    dynamics, start = table.world.dynamics, int(table.world.starts.argmax())
    mdp = ReachableMDP.around(dynamics, start, agent.horizon, table.outcomes)
    if not mdp.covered:
        run.note("Some actions within the horizon were never tried; more --steps may add skills.")
    quick = mdp.deterministic or len(mdp.targets) <= max_policies(mdp)
    if not quick and agent.method == "inferred" and not agent.skills.uniform:
        run.note(f"Only {max_policies(mdp):,} skills were planned; for more, give --skills.")
    for name in ("open", "closed") if quick or loop else ():
        found = empowerment(dynamics, agent.horizon, start, name == "closed", table.outcomes)
        kind = "exact" if found.exact[0] else "lower bound"
        run.report(
            {f"{name}_loop_empowerment_bits": found.bits[0], f"{name}_loop_empowerment": kind}
        )
    if loop or (dynamics.deterministic and dynamics.n_states <= _MOST_MAPPED):
        run.picture("empowerment", empowerment_map(table, agent.horizon, loop == "closed"))
