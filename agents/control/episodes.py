"""Playing a controller's episodes, with no exploration noise."""

from collections.abc import Callable

from ...contracts.arrays import Action, Observation
from ...envs.factory import step_limit
from ...envs.spaces import Env
from ..episodes import FALLBACK_STEP_LIMIT, MAX_FRAMES, Episode


def play(act: Callable[[Observation], Action], env: Env, seed: int, film: bool = False) -> Episode:
    """One episode; it is a success if the env's `info["is_success"]` ever says so."""
    observation, _ = env.reset(seed=seed)
    episode, limit = Episode(), step_limit(env) or FALLBACK_STEP_LIMIT
    ended = False
    while not ended and episode.steps < limit:
        observation, reward, terminated, truncated, info = env.step(act(observation))
        if film and len(episode.frames) < MAX_FRAMES:
            episode.frames.append(env.render())  # type: ignore[arg-type]
        episode.steps += 1
        episode.total_reward += float(reward)
        episode.success |= bool(info.get("is_success"))
        ended = terminated or truncated
    return episode
