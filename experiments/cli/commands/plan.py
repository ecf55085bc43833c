"""`invmdp plan`: explore, learn, infer, then play episodes towards the goal."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
from gymnasium.wrappers import TransformObservation

from ....agents.episodes import MAX_FRAMES, Episode, evaluation_seeds, play
from ....agents.planner.agent import PlannerAgent, train_planner
from ....agents.planner.local import LocalNavigator
from ....agents.settings import WorldSettings
from ....contracts.arrays import Array, Observation
from ....contracts.errors import InvmdpError
from ....contracts.settings import Count
from ....envs.factory import make, needs_map
from ....envs.spaces import Env, require_same_space
from ....planners.goals.parsing import GoalParser
from ....planners.tabular.goal_policy import GoalPolicy
from ....planners.tabular.goals import TabularGoal
from ...pictures.time_lapse import TimeLapse
from ...runs.run import Run
from ..options import EnvOptions

_FILMED_LAYOUTS = 4


@dataclass(frozen=True, kw_only=True)
class Options(WorldSettings, EnvOptions):
    goal: str | None = None
    """The goal, in a mission's words or as ROW,COLUMN. By default, the task's own."""
    demonstrations: list[str] = field(default_factory=list)
    """Files of successful episodes, from which the goal is learned. Only observations are read."""
    episodes: Count = 10
    """How many episodes to play after learning."""
    train_on: list[str] = field(default_factory=list)
    """Envs for a local model to learn on, in place of the one that it plays in."""


def execute(options: Options, run: Run) -> None:
    env = options.make_env()
    teachers = [make(name, view=options.view) for name in options.train_on]
    if env is not None and teachers:
        require_same_space(teachers[0].action_space, env.action_space, "action")
    agent = train_planner(
        teachers or env,
        goal=options.goal,
        data=options.data,
        demonstrations=options.demonstrations or None,
        monitor=run,
        **WorldSettings.within(options),
    )
    run.save_model(agent)
    run.report(agent.summary())
    if failure := run.summary.get("failure"):
        raise InvmdpError(failure)
    if env is None:
        run.note("No env is given, so the model is saved and no episode is played.")
        return
    run.report({"success_rate": 0.0})
    run.report({"goal": agent.navigator.describe_goal(agent.goal)})
    if isinstance(agent.navigator, LocalNavigator):
        run.say(f"The learned rules:\n{agent.navigator.rules()}")
    seeds = _seeds(env, options)
    episodes = _play_all(agent, env, seeds, run)
    run.report(agent.summary())
    if agent.goal is not None:
        run.report({"success_criterion": "the goal that was given"})
    _report(episodes, run)
    won = [seed for seed, episode in zip(seeds, episodes, strict=True) if episode.success]
    layouts = _FILMED_LAYOUTS if isinstance(agent.navigator, LocalNavigator) else 1
    _draw(agent, options, (won or seeds)[: min(layouts, _n_levels(env) or layouts)], run)
    _draw_posterior(agent, env.reset(seed=(won or seeds)[0])[0], run)


def _n_levels(env: Env) -> int:
    return int(env.metadata.get("n_levels", 0))


def _seeds(env: Env, options: Options) -> list[int]:
    """In a collection of levels, the seed n plays level n, so that they are played in order."""
    if _n_levels(env):
        return list(range(options.episodes))
    return evaluation_seeds(options.seed, options.episodes)


def _play_all(agent: PlannerAgent, env: Env, seeds: list[int], run: Run) -> list[Episode]:
    episodes = []
    for number, seed in enumerate(seeds, 1):
        episodes.append(episode := play(agent, env, seed))
        results = {
            "success": episode.success,
            "steps": episode.steps,
            "return": episode.total_reward,
        }
        run.log({f"episode/{name}": float(value) for name, value in results.items()})
        run.progress("play", number, len(seeds))
    return episodes


def _report(episodes: list[Episode], run: Run) -> None:
    lengths = [episode.steps for episode in episodes if episode.success]
    run.report(
        {
            "episodes": len(episodes),
            "success_rate": len(lengths) / len(episodes),
            "mean_steps_to_goal": np.mean(lengths) if lengths else None,
            "mean_return": np.mean([episode.total_reward for episode in episodes]),
        }
    )
    for reason, count in Counter(e.gave_up for e in episodes if e.gave_up).items():
        if count == len(episodes):
            raise InvmdpError(reason)
        run.note(f"The agent had no action in {count} of {len(episodes)} episodes: {reason}.")


def _draw(agent: PlannerAgent, options: Options, seeds: list[int], run: Run) -> None:
    from ...pictures.maps import distance_map
    from ...pictures.state_graph import StateGraph

    graph = StateGraph.of(world := agent.world)
    if graph and (env := options.make_env()) is not None:
        run.film("episode", graph.film(graph.abstraction.codec.rows(_seen(agent, env, seeds[0]))))
    elif (env := options.make_rendering_env()) is not None:
        frames: list[Array] = []
        for seed in seeds:
            if len(frames) < MAX_FRAMES // 2:
                frames += _filmed(agent, env, seed)
        run.film("episode", frames)
    if world is not None:
        target = TabularGoal(world, GoalParser(world.abstraction.codec.space)(agent.goal))
        to_goal = GoalPolicy(target.routes, target.states).expected_cost[: world.dynamics.n_states]
        if graph:
            # A termination may look like a state, and then stands in its place.
            by_state = np.full(world.abstraction.n_states, np.inf)
            np.minimum.at(by_state, world.terminations.shows, to_goal)
            figure = graph.heat_map(by_state, "expected steps", "Distance to the goal")
        else:
            figure = distance_map(world.abstraction.codec, world.rows(), to_goal)
        run.picture("distance", figure)


def _seen(agent: PlannerAgent, env: Env, seed: int) -> list[Observation]:
    """The first observations of an episode."""
    seen: list[Observation] = []

    def keep(observation: Observation) -> Observation:
        if len(seen) < MAX_FRAMES:
            seen.append(deepcopy(observation))
        return observation

    play(agent, TransformObservation(env, keep, None), seed)
    return seen


def _filmed(agent: PlannerAgent, env: Env, seed: int) -> list[Array]:
    if not (isinstance(agent.navigator, LocalNavigator) and needs_map(env)):
        play(agent, filmed := TimeLapse(env), seed)
        return filmed.frames()
    from ...pictures.map_film import Mapped

    mapped = Mapped(env, agent.navigator.model.perceive)
    return mapped.beside_maps(play(agent, mapped, seed, film=True).frames)


def _draw_posterior(agent: PlannerAgent, start: Observation, run: Run) -> None:
    from ...pictures.posterior import posterior_figure

    if (figure := posterior_figure(agent, start)) is not None:
        run.picture("posterior", figure)
