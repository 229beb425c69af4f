"""Draws efficiency against the length of a task."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median

from peers import sides
from peers.sides import Side

Curve = dict[float, list[float]]  # The efficiencies that were measured, by seconds a task.

_STYLES = {
    sides.CPP_IPC: ("#0072b2", "o-"),
    sides.CPP_TCP: ("#0072b2", "o--"),
    sides.PYTHON_IPC: ("#56b4e9", "s-"),
    sides.PYTHON_TCP: ("#56b4e9", "s--"),
    sides.DASK: ("#d55e00", "D-"),
    sides.RAY_TASKS: ("#009e73", "^-"),
    sides.RAY_ACTORS: ("#009e73", "v--"),
    sides.RAY_GRAPHS: ("#009e73", "x:"),
    sides.POOL: ("#777777", "+-"),
}
_TICKS = {1e-6: "1 µs", 1e-5: "10 µs", 1e-4: "100 µs", 1e-3: "1 ms", 1e-2: "10 ms"}


def plot(panels: Mapping[str, Mapping[Side, Curve]], path: Path) -> None:
    """The path's suffix chooses the format."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2.4 + 4.2 * len(panels), 3.8), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, curves) in zip(all_axes, panels.items(), strict=True):
        axes.axhline(50, color="black", linewidth=0.7)
        for side, curve in curves.items():
            colour, style = _STYLES[side]
            lengths = sorted(curve)
            shares = [100 * median(curve[length]) for length in lengths]
            axes.plot(lengths, shares, style, color=colour, label=side.name, markersize=4)
        axes.set(title=title, xscale="log", xlabel="Length of a task", ylim=(0, 102))
        axes.set_xticks(list(_TICKS), _TICKS.values())
        axes.grid(alpha=0.3)
    all_axes[0].set_ylabel("Useful work, in % of two cores")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, dpi=110)
