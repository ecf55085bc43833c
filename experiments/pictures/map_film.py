"""An episode as frames: the true level, beside the map that the agent is building."""

import textwrap
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ...contracts.arrays import Array, Observation
from ...contracts.cells import UNSEEN
from ...envs.spaces import Env, discrete_actions
from ...models.grid.percept import Percept
from ...models.grid.perception import Perception

_PANEL, _MARGIN, _LINE = 352, 12, 20
"""In pixels."""
_MISSION_WIDTH, _MISSION_LINES = 88, 2
_PAPER = (255, 255, 255)


class Mapped(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps the map after each step of the latest episode."""

    def __init__(self, env: Env, perceive: Perception) -> None:
        super().__init__(env)
        self._perceive, self._percepts = perceive, list[Percept]()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        first = self.env.reset(seed=seed, options=options)
        self._percepts = [self._perceive(first[0])]
        return first

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        result, index = self.env.step(action), discrete_actions(self.action_space).index(action)
        self._percepts.append(self._perceive.after(self._percepts[-1], index, result[0]))
        return result

    def beside_maps(self, frames: list[Array]) -> list[Array]:
        """The env's frames of that episode with the maps, if the grid format can draw them."""
        percepts = self._percepts[: len(frames)]
        if not percepts[0].egocentric or self._drawn(percepts[0], 0, 0) is None:
            return frames
        # Every map is drawn to the extent of them all, so that it stays in place as it grows.
        starts = np.array([each.frame.place(each.memory.start_pose)[:2] for each in percepts])
        rests = np.array([(each.frame.rows, each.frame.columns) for each in percepts]) - starts
        margins = zip(starts.max(0) - starts, rests.max(0) - rests, strict=True)
        return [
            _page(frame, self._drawn(percept, *around), percept.mission.text, step)
            for step, (frame, percept, around) in enumerate(
                zip(frames, percepts, margins, strict=True)
            )
        ]

    def _drawn(self, percept: Percept, before: Any, after: Any) -> Any:
        """With so many unknown rows and columns before and after it."""
        state, memory = self._perceive.state(percept), percept.memory
        padding = np.broadcast_to(np.c_[before, after], (2, 2))
        cells = np.pad(state.cells, (*padding, (0, 0)), constant_values=UNSEEN)
        row, column = (padding[:, 0] + state.pose[:2]).tolist()
        in_view = np.pad(percept.frame.inside(memory.seen_at) == memory.clock, padding)
        padded = state._replace(cells=cells, pose=(row, column, state.pose[2]))
        return self._perceive.grid.draw(padded, in_view)


def _page(level: Array, known: Array, mission: str, step: int) -> Array:
    top = _MARGIN + _LINE
    size = 2 * _PANEL + 3 * _MARGIN, top + _PANEL + _MARGIN + _MISSION_LINES * _LINE
    page, font = Image.new("RGB", size, _PAPER), ImageFont.load_default(16)
    pen, scale = ImageDraw.Draw(page), _PANEL / max(*level.shape[:2], *known.shape[:2])
    titles = "The level, and what is in view", f"The agent's map after {step} steps"
    for column, (picture, title) in enumerate(zip((level, known), titles, strict=True)):
        middle = _MARGIN + column * (_PANEL + _MARGIN) + _PANEL // 2
        panel = ImageOps.scale(Image.fromarray(picture), scale, Image.Resampling.BOX)
        page.paste(panel, (middle - panel.width // 2, top + (_PANEL - panel.height) // 2))
        pen.text((middle, _MARGIN // 2), title, "dimgrey", font, "ma")
    for number, line in enumerate(textwrap.wrap(mission, _MISSION_WIDTH, max_lines=_MISSION_LINES)):
        place = size[0] // 2, top + _PANEL + _MARGIN // 2 + number * _LINE
        pen.text(place, line, "black", font, "ma")
    return np.asarray(page)
