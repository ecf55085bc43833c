"""How far each kind of inverse model is from the true posterior, as the horizon grows."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from ...contracts.arrays import Floats

_CURVES = {
    "uniform_guess": ("uniform guess", "0.45", ":"),
    "counts": ("counts of $i$-step pairs", "#cc79a7", "s-"),
    "network": ("networks trained on $i$-step pairs", "#d55e00", "^-"),
    "one_step": ("invmdp: inferred from one step", "#0072b2", "o-"),
}
"""Each method's label, colour and style. The colours stay apart for colour-blind readers."""


def divergence_figure(
    horizons: Sequence[int], divergences: Mapping[str, Floats], setting: str
) -> Figure:
    """The mean and the range of each method's `[seeds, horizons]` divergences, on log scales."""
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, (label, colour, style) in _CURVES.items():
        values = divergences[name]
        axes.loglog(horizons, values.mean(axis=0), style, color=colour, label=label, markersize=4)
        axes.fill_between(horizons, values.min(0), values.max(0), color=colour, alpha=0.25, lw=0)
    figure.suptitle("Which action came first, if state $s$ led to state $g$ in $i$ steps?", x=0.55)
    axes.set_title(f"{setting}; bands span {len(values)} seeds", fontsize=9, color="0.3")
    axes.set_xlabel("horizon $i$, in steps")
    axes.set_ylabel("error: KL from the true $p(a \\mid s, g, i)$, in nats")
    axes.set_xticks(horizons, map(str, horizons))
    axes.minorticks_off()
    axes.grid(axis="y", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower left", edgecolor="white", framealpha=1)
    return figure
