"""Inferred dynamics as matrices."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...models.inference.identify import Inference

_MOST_ACTIONS = 5
"""Each action takes a panel, and more would not fit side by side."""


def draw_inference(result: Inference) -> Figure:
    """p(s' | s, a) for the first few actions, above the second solution if there is one."""
    worlds = [result] if result.alternative is None else [result, result.alternative]
    shown = np.stack([world.transition[:_MOST_ACTIONS] for world in worlds])
    size = (1.5 + 2.4 * shown.shape[1], 0.7 + 2.4 * len(worlds))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(*shown.shape[:2], squeeze=False, sharex=True, sharey=True)
    for (row, action), axes in np.ndenumerate(panels):
        image = axes.imshow(shown[row, action], vmin=0, vmax=np.nanmax(shown), cmap="viridis")
        axes.set(xlabel="successor", ylabel=("state", "state, second solution")[row])
        axes.set(facecolor="0.85", title="" if row else f"action {action}")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.label_outer()
    figure.colorbar(image, ax=panels, label="p(s' | s, a)", shrink=0.8)
    figure.suptitle(f"Inferred dynamics: {result.verdict}")
    return figure
