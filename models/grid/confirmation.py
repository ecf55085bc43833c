"""How well the evidence supports a prediction."""

from ..inverse.evidence import INFERRED
from .frame import Context
from .induction import DETERMINISTIC_PRIOR
from .model import LocalInverseModel
from .outcomes import LocalOutcomes
from .predictions import Prediction
from .visits import CONFIRMED, Standard, Visits

STOCHASTIC_FACTOR = 3
"""A stochastic outcome gets this many times the tries, to tell its causes from noise."""


def visits_of(
    outcomes: LocalOutcomes, context: Context, action: int, prediction: Prediction
) -> Visits:
    """While saved rules are retested, only the new tries count."""
    model = outcomes.model
    counts = (model.new_visit_counts if model.retesting else model.visit_counts)[action]
    return counts.of(context, prediction.effect, prediction.completes, outcomes.task)


def short_of(
    model: LocalInverseModel,
    standard: Standard,
    prediction: Prediction,
    visits: Visits,
    episode: int | None = None,
) -> bool:
    """Whether more tries are needed. With `episode`, only if one would count in that."""
    if not prediction.outcomes:
        return True
    if len(prediction.effect_counts) > 1 and episode is not None:
        standard = standard._replace(episodes=standard.episodes * STOCHASTIC_FACTOR)
    if visits.short_of(standard, episode, len(prediction.effect_counts) > 1):
        return True
    # A rule can explain away one counterexample by a coincidence, which leaves a small leaf.
    factor = STOCHASTIC_FACTOR if len(prediction.status_counts) > 1 else 1
    leaves = (prediction.effect_counts, 1), (prediction.status_counts, factor)
    thin = standard.tries > 0 and any(
        sum(counts.values()) - model.n_inferred(counts) < standard.tries * times
        for counts, times in leaves
    )
    return thin and all(
        count.can_grow(episode, visits.repeats) for count in visits.jointly + visits.cells
    )


def confirmed(outcomes: LocalOutcomes, context: Context, action: int) -> bool:
    """Nothing is while an unlabelled step is unexplained, since any action may have caused it."""
    model, prediction = outcomes.model, outcomes.predict(context)[action]
    visits = visits_of(outcomes, context, action, prediction)
    return not (model.n_unexplained or short_of(model, CONFIRMED, prediction, visits))


def obstacle(model: LocalInverseModel) -> str | None:
    """What about the data keeps every prediction from being confirmed, and what would help."""
    if model.n_beyond_radius:
        return (
            f"{model.n_beyond_radius:,} of the unlabelled steps reach past the radius; flag the "
            "ends of episodes in the `data`, or raise the radius in `model_settings`"
        )
    if model.n_unexplained:
        return (
            f"no labelled step shows which action did what {model.n_unexplained:,} of the "
            "unlabelled steps show; label some of those, or allow some `steps` in the env"
        )
    return INFERRED if model.only_inferred else None


def repeat_probability(tries: int) -> float:
    """The probability that an outcome follows again, if it has followed in all of n tries.

    It is deterministic with the prior w, and otherwise its probability is uniform on [0, 1]:

        (w + (1 − w) / (n + 2)) / (w + (1 − w) / (n + 1))
    """
    w = DETERMINISTIC_PRIOR
    return (w + (1 - w) / (tries + 2)) / (w + (1 - w) / (tries + 1))
