"""The boundary audit's figures, as PNG."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from taxobayes.audit.boundary import BoundaryAudit, Effect
from taxobayes.reports.figures import COLOURS, new_figure, png_of

_MOST_PATHS = 30
_SIDES = {"Called as the first": COLOURS[0], "as the second": COLOURS[1], "as a third": COLOURS[2]}
_RELABELLED = "Probes relabelled"


def paths_plot(audit: BoundaryAudit) -> bytes:
    """The paths of the pairs with the worst additions."""
    worst = {it.path: it.changed for it in sorted(audit.effects, key=lambda it: it.changed)}
    by_pair: dict[tuple[str, str], list[int]] = {}
    for row in sorted(audit.paths, key=lambda row: -worst[row.path]):
        by_pair.setdefault((row.first, row.second), []).append(row.path)
    shown = [path for paths in by_pair.values() for path in paths][:_MOST_PATHS]
    figure, [[panel]] = new_figure(1, 1)
    figure.set_size_inches(10, 1.5 + 0.24 * len(shown))
    colours, names, largest = np.array([*_SIDES.values()]), [], max(audit.worst.changed, 1)
    for line, path in enumerate(shown):
        row, sides = audit.paths[path - 1], audit.sides[path - 1]
        starts = np.flatnonzero(np.diff(sides, prepend=-1))
        widths = np.diff(starts, append=sides.size)
        panel.barh(line, widths, 0.5, starts - 0.5, color=colours[sides[starts]])
        own = [effect for effect in audit.effects if effect.path == path]
        areas = [120 * effect.changed / largest for effect in own]
        panel.scatter([it.step for it in own], [line] * len(own), areas, "none", edgecolors="black")
        is_first = path == by_pair[row.first, row.second][0]
        names.append(f"{row.first_class} to {row.second_class}" if is_first else "")
    panel.set_yticks(range(len(shown)), names, parse_math=False)
    panel.set(xlabel="Edits from the first sequence", ylim=(len(shown), -1))
    panel.grid(visible=False)
    keys = [Line2D([], [], color=colour, linewidth=6, label=it) for it, colour in _SIDES.items()]
    label = f"Area: probes relabelled if added (at most {audit.worst.changed:,})"
    keys.append(Line2D([], [], color="black", marker="o", fillstyle="none", ls="", label=label))
    figure.legend(handles=keys, loc="outside upper center", ncols=4, frameon=False)
    return png_of(figure)


def _against(panel: Axes, effects: Sequence[Effect], by: Callable[[Effect], int]) -> None:
    values, changes = [*map(by, effects)], [effect.changed for effect in effects]
    panel.scatter(values, changes, 8, COLOURS[0], alpha=0.2, linewidths=0, label="One addition")
    bins = defaultdict(list)  # each from a power of two up to the next
    for value, changed in sorted(zip(values, changes, strict=True)):
        bins[1 << value.bit_length() - 1].append(changed)
    edges, means = [*bins, 2 * max(bins)], [*map(fmean, bins.values())]
    panel.stairs(means, edges, baseline=None, color=COLOURS[5], linewidth=2, label="Mean")
    panel.set_xscale("log", base=2)
    panel.set_yscale("symlog", linthresh=1)
    panel.set_ylim(-0.2, 2 * max(*changes, 1))
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        axis.set_minor_formatter(NullFormatter())


def impact_plot(audit: BoundaryAudit) -> bytes:
    figure, [[near, support, series]] = new_figure(1, 3)
    _against(near, audit.effects, lambda effect: effect.distance)
    near.set(xlabel="Edits from the boundary", ylabel=f"{_RELABELLED}, of {audit.probes:,}")
    near.legend(frameon=False)
    _against(support, audit.effects, lambda effect: effect.class_size)
    support.set(xlabel="Sequences in the labelled class", ylabel=_RELABELLED)
    additions, changed, across = zip(*audit.series, strict=True)
    series.plot(additions, changed, "o-", color=COLOURS[0], label="All")
    series.plot(additions, across, "s-", color=COLOURS[5], label="To another phylum")
    series.set(xlabel="Sequences added in turn", ylabel=_RELABELLED)
    for axis in (series.xaxis, series.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
    series.legend(frameon=False)
    return png_of(figure)
