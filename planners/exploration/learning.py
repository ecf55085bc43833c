"""Teaching a local model by play on one or several grids: discover, test, calibrate."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

import numpy as np

from ...contracts.explorer import Explorer
from ...contracts.monitor import Monitor
from ...contracts.step import Step
from ...envs.factory import step_limit
from ...envs.recorder import Recorder
from ...envs.spaces import Env
from ...envs.uniform import Uniform
from ...models.grid.calibration import Calibration
from ...models.grid.model import LocalInverseModel
from ...models.grid.outcomes import Predictor
from ...models.grid.percept import Percept
from ...models.grid.radius import RadiusCheck, RadiusTooSmallError
from ...models.grid.visits import CONFIRMED, Standard
from ...models.inverse.evidence import CONFIRMING_TRIES
from ..search.stages import Cap
from .blocked_moves import BlockedMoves
from .contexts import ContextExplorer, Shortfalls
from .goal_trials import GoalTrials
from .grid_episodes import LONG_EPISODE, Discovery, Notice, OneEpisode, Rehearsal

_PATIENCE = 10
"""A phase ends once this many episodes in a row, on every env, have had nothing new to try."""
_FRUITLESS_STEPS = 8000
"""Or this many steps an env have shown no new interaction: rules that fit noise never settle."""
_RULED_OUT_WEIGHT = 0.2
"""An episode counts for less if the model rules its mission out: a rare effect may be missing."""
_THOROUGH_EPISODES = 3
"""Of those in which the mission stays ruled out. One may end before all was tried."""
_CALIBRATING_TRIALS = 400
"""Plans tried where they are uncertain. Their success rate is then known to within 0.05."""
_CALIBRATING_SHARE = 0.2
"""The most of the budget that those take."""
_WALK = 25
"""Random steps for each action, and in each episode, from which the agent's motion is inferred."""
_LOCATED_SHARE, _WALKING_SHARE = 0.8, 0.25
"""They double until the motion is sure in this share of each action's steps, as a bare room shows
little, but take at most this share of the budget."""
_WIDEST_RADIUS = 4
"""How far the default radius grows. Its context already has 81 cells."""
_RESERVE = 0.1
"""The share of the budget that testing leaves for exploring in play."""


class LocalExploration:
    """Explores the envs in turn, an episode at a time.

    Args:
        widest: Up to this reach, an effect past the model's radius raises `RadiusTooSmallError`.
    """

    def __init__(
        self,
        model: LocalInverseModel,
        envs: Sequence[Env],
        budget: int,
        seed: int,
        monitor: Monitor,
        widest: int = 0,
    ) -> None:
        self.model, self._predictor, self._monitor = model, Predictor(model), monitor
        self._shortfalls = Shortfalls(self._predictor)
        self._check = RadiusCheck(model.distant, model.radius, widest)
        self._rng = np.random.default_rng(seed)
        # Seeds drawn at random keep the training layouts apart from those of small seeds.
        seeds = self._rng.integers(2**30, 2**31, len(envs)).tolist()
        self._recorders = [
            Recorder(env, model.perceive, seed, budget, keep=False, follow=model.perceive.after)
            for env, seed in zip(envs, seeds, strict=True)
        ]
        self._budget = self._until = budget

    @property
    def steps(self) -> int:
        return sum(recorder.steps for recorder in self._recorders)

    def note_step_limits(self) -> None:
        """Each env's own word, or else where its episodes were cut."""
        for recorder in self._recorders:
            if recorder.ended:
                recorder.explore(Uniform(recorder.env.action_space, 0))
            shape = recorder.current.size
            self.model.step_limits.pop(shape, None)
            if limit := step_limit(recorder.env) or recorder.step_limit:
                self.model.step_limits[shape] = limit

    def uniform(self) -> None:
        """Take uniformly random actions until the budget ends."""
        self._calibrate_odometry()
        for recorder in self._turns():
            self._episode(recorder, Uniform(recorder.env.action_space, LONG_EPISODE))

    def discover(self, cap: Cap, seek_goal: bool) -> None:
        """Find the rules, and with `seek_goal` try hypotheses about what the env rewards."""
        self._calibrate_odometry()
        trials = GoalTrials(self._predictor, cap)
        quiet, n_thorough, interactions, last_news = 0.0, 0, 0, 0
        for turn, recorder in enumerate(self._turns()):
            known = self.model.discoveries + trials.n_tried
            thorough = quiet > 0 and n_thorough < _THOROUGH_EPISODES
            # Every other round is left to the rules alone, which a hypothesis may need.
            trying = seek_goal and (quiet > 0 or turn // len(self._recorders) % 2)
            discovery = Discovery(self._shortfalls, thorough, trials if trying else None)
            self._episode(recorder, discovery)
            n_thorough += quiet > 0 and discovery.ruled_out
            weight = _RULED_OUT_WEIGHT if discovery.ruled_out else 1
            quiet = quiet + weight if self.model.discoveries + trials.n_tried == known else 0
            if self.model.actions.n_interactions > interactions:
                interactions, last_news = self.model.actions.n_interactions, self.steps
            fruitless = self.steps - last_news > _FRUITLESS_STEPS * len(self._recorders)
            if fruitless or quiet >= _PATIENCE * len(self._recorders):
                return

    def test(self, cap: Cap, whole_budget: bool) -> None:
        """Put the rules, and the task's plans, to the test.

        Args:
            whole_budget: Go on testing, with twice the tries each time, while steps are left.
        """
        model, tries = self.model, CONFIRMING_TRIES
        last_step = self._until = int(self._budget * (1 - _RESERVE))
        for recorder in islice(self._turns(), len(self._recorders)):
            self._episode(recorder, BlockedMoves(self._predictor, every_action=False))
        uncertain = not model.closed
        while self.steps < self._until and tries <= self._budget:
            outline = self._outline()
            trials = self._rehearse(cap, CONFIRMING_TRIES * len(self._recorders), learning=True)
            uncertain = not model.closed or any(predicted < 1 for predicted, _, _ in trials)
            self._until = last_step - uncertain * int(_CALIBRATING_SHARE * self._budget)
            # Where the world is not closed no claim is certain, so confirming would buy nothing.
            # But only more layouts show more of the ways in which a slide can end.
            if model.closed or whole_budget or model.distant.slides:
                self._confirm(CONFIRMED._replace(tries=tries))
            if outline == self._outline():
                if not whole_budget:
                    break
                tries *= 2
        self._until = min(last_step, self.steps + int(_CALIBRATING_SHARE * self._budget))
        if self.steps < self._until:
            model.settle()
            trials = self._rehearse(cap, _CALIBRATING_TRIALS * uncertain, learning=False)
            surplus = sum(succeeded - predicted for predicted, _, succeeded in trials)
            # That plans do better than predicted on one env says nothing of another's risks.
            kept = [] if surplus > 0 and model.closed and len(self._recorders) > 1 else trials
            model.calibration = Calibration(np.reshape(kept, (-1, 3)))

    def _calibrate_odometry(self) -> None:
        """Walk at random, to see how the agent moves before it keeps a map."""
        perceive, steps = self.model.perceive, list[tuple[Percept, int, Percept]]()
        for recorder in self._recorders:
            recorder.explore(Uniform(recorder.env.action_space, 0))
        walkers = [recorder for recorder in self._recorders if recorder.current.egocentric]
        length, last_step = _WALK, self.steps + int(_WALKING_SHARE * self._budget)
        last_step = min(max(last_step, _WALK * self.model.n_actions), self._until)
        for recorder in cycle(walkers):
            if self.steps >= last_step:
                break
            walk = Uniform(recorder.env.action_space, min(length, last_step - self.steps))
            self._episode(recorder, walk, lambda a, b, c: steps.append((a, b, c.observation)))
            if len(steps) >= length * self.model.n_actions or self.steps >= last_step:
                if perceive.calibrate(steps) >= _LOCATED_SHARE:
                    break
                length *= 2

    def _outline(self) -> object:
        """What rehearsed plans rest on, apart from probabilities."""
        return self.model.closed, len(self.model.effects), len(self.model.terminations.trees)

    def _confirm(self, standard: Standard) -> None:
        quiet = dict.fromkeys(self._recorders, 0)
        for recorder in self._turns():
            if min(quiet.values()) >= _PATIENCE:
                return
            if quiet[recorder] < _PATIENCE:
                explorer = ContextExplorer(self._shortfalls, (standard,), self._rng)
                self._episode(recorder, explorer)
                quiet[recorder] = 0 if explorer.n_tries else quiet[recorder] + 1

    def _rehearse(self, cap: Cap, n_plans: int, learning: bool) -> list[tuple[float, int, bool]]:
        """Try the task's plans on new layouts. Gives each one's probability, length and success.

        Exploration has a history of its own, which may always set some latch that a plan does not.
        """
        trials, planless = [], 0
        for recorder in islice(self._turns(), n_plans):
            rehearsal = Rehearsal(self._predictor, cap)
            self._episode(recorder, rehearsal, None if learning else lambda *_: None)
            planless = 0 if rehearsal.predicted else planless + 1
            if planless >= _PATIENCE:
                break
            if rehearsal.predicted and self.steps < self._until:
                trials.append((*rehearsal.predicted, rehearsal.succeeded()))
        return trials

    def _turns(self) -> Iterator[Recorder[Percept]]:
        for recorder in cycle(self._recorders):
            if self.steps >= self._until:
                return
            yield recorder

    def _episode(
        self, recorder: Recorder[Percept], explorer: Explorer[Percept], notice: Notice | None = None
    ) -> None:
        """The model is taught each step, unless something else is to `notice` them."""
        recorder.budget = recorder.steps + self._until - self.steps
        self.model.begin_episode()
        recorder.explore(OneEpisode(explorer, notice or self._teach))
        self._monitor.progress("exploring", self.steps, self._budget)
        self._monitor.log(
            {"explore/steps": self.steps, "explore/discoveries": self.model.discoveries}
        )

    def _teach(self, before: Percept, action: int, step: Step[Percept]) -> None:
        self._check(before, action, step.observation)
        self.model.observe(before, action, step)


def learn_local(
    model: LocalInverseModel,
    envs: Sequence[Env],
    explore: Callable[[LocalExploration], None],
    budget: int,
    seed: int,
    monitor: Monitor,
    may_grow: bool,
) -> tuple[LocalInverseModel, int]:
    """The model taught, and the steps spent. Learning starts over if effects reach further."""
    spent, radius = 0, model.radius
    while True:
        model.retesting = True
        exploration = LocalExploration(
            model, envs, budget - spent, seed, monitor, _WIDEST_RADIUS * may_grow
        )
        try:
            explore(exploration)
        except RadiusTooSmallError as error:
            if error.reach:
                monitor.note(f"An effect reaches {error.reach} cells, so the radius grows.")
            spent, slides = spent + exploration.steps, model.distant.slides or not error.reach
            model = LocalInverseModel(model.perceive.grid, model.n_actions, error.reach or radius)
            model.distant.slides = slides
        else:
            exploration.note_step_limits()
            model.settle()
            model.retesting = False
            return model, spent + exploration.steps
