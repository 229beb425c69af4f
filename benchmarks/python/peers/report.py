"""Prints each side's figure, and then Kernelcast's against the goals."""

from collections.abc import Mapping, Sequence
from statistics import median

from comparison import Goal, Unit, summary

from peers.sides import Side

Samples = Mapping[Side, Sequence[float]]


def heading(title: str) -> None:
    print(f"\n{title}", flush=True)


def table(columns: Mapping[str, Samples], unit: Unit) -> None:
    """A row for each side, with its median and range in each column."""
    print(f"  {'median (range)':<26}" + "".join(f"{name:>30}" for name in columns))
    for side in next(iter(columns.values())):
        cells = (summary(samples[side], unit) for samples in columns.values())
        print(f"  {side.name:<26}" + "".join(f"{cell:>30}" for cell in cells), flush=True)


def verdict(what: str, value: float, goal: Goal) -> None:
    shown = f"{value:.3g}" if value < 100 else f"{value:.0f}"
    met = "met" if goal.met(value) else "MISSED"
    print(f"    {what:<60} {shown:>7}  {goal.text}: {met}", flush=True)


def ratio(samples: Samples, over: Side, under: Side, goal: Goal) -> None:
    """Judges the ratio of two sides' medians, if both were measured."""
    if over in samples and under in samples:
        verdict(f"{over.name} / {under.name}", median(samples[over]) / median(samples[under]), goal)
