"""The experiments' figures, as PNG."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from taxobayes.core.arrays import F64, owners_of
from taxobayes.evaluation.scoring import SIX_RANKS
from taxobayes.evaluation.tables import Row
from taxobayes.evaluation.versions import Drift
from taxobayes.reports.figures import COLOURS, new_figure, png_of

_MARKERS = "v^Dsxo"
_ACCURACIES = {"accuracy_known": "Accuracy, known reads", "accuracy_all": "Accuracy, all reads"}
_THRESHOLDS = {"mu": "μ", "min_log_odds": "Least log-odds", "min_confidence": "Least confidence"}


def _column(rows: Sequence[Row], name: str) -> F64:
    return np.array([row[name] for row in rows], np.float64)


def _whole_ticks(panel: Axes) -> None:
    panel.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))


def _rank_lines(panel: Axes, rows: Sequence[Row], x: str, y: str) -> None:
    for rank, colour, marker in zip(SIX_RANKS, COLOURS, _MARKERS, strict=False):
        if own := [row for row in rows if row["rank"] == rank]:
            xs = np.nan_to_num(_column(own, x))
            spread = y.replace("accuracy", "sd")
            errors = _column(own, spread) if spread != y and spread in own[0] else None
            style = {"color": colour, "marker": marker, "markersize": 4, "elinewidth": 0.6}
            panel.errorbar(xs, _column(own, y), errors, label=rank, **style)  # type: ignore[arg-type]
    low, high = panel.get_ylim()
    low, high = max(low, 0), min(max(high, 0.01), 1)
    panel.set_ylim(low - (high - low) / 40, high + (high - low) / 40)
    panel.yaxis.set_major_formatter(PercentFormatter(1))


def _by_kind(
    rows: Sequence[Row], x: str, label: str, ys: Mapping[str, str], extra: int = 0
) -> tuple[Figure, Any]:
    """A row of panels for each kind of read, a column for each of `ys`, a line for each rank."""
    kinds = list(dict.fromkeys(str(row["kind"]) for row in rows))
    figure, panels = new_figure(len(kinds), len(ys) + extra)
    for kind, line in zip(kinds, panels, strict=True):
        reads = f"{kind}-base reads" if kind.isdecimal() else f"{kind.capitalize()} reads"
        for (y, name), panel in zip(ys.items(), line, strict=False):
            _rank_lines(panel, [row for row in rows if row["kind"] == kind], x, y)
            panel.set(title=reads, xlabel=label, ylabel=name)
            if panel is not panels[0, 0]:
                panel.sharex(panels[0, 0])
            elif x not in _THRESHOLDS:
                _whole_ticks(panel)
    handles, labels = panels[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=6, frameon=False)
    return figure, panels


def plot_strains(rows: Sequence[Row]) -> bytes:
    option = next(name for name in _THRESHOLDS if name in rows[0])
    ys = {"precision": "Precision", "recall": "Recall", "false_positive_rate": "Negatives called"}
    return png_of(_by_kind(rows, option, _THRESHOLDS[option], ys)[0])


def plot_folds(rows: Sequence[Row]) -> bytes:
    return png_of(_by_kind(rows, "k", "k", _ACCURACIES)[0])


def plot_years(rows: Sequence[Row]) -> bytes:
    figure, panels = _by_kind(rows, "year", "Year", _ACCURACIES, extra=1)
    times, *unused = panels[:, -1]
    yearly = list({row["year"]: row for row in rows}.values())
    for name, label, style in (("retrain", "retrain", "s--"), ("update", "update", "o-")):
        seconds = _column(yearly, f"{name}_seconds")
        times.plot(_column(yearly, "year"), seconds, style, color="0.2", markersize=4, label=label)
    times.set(title="Training time", xlabel="Year", ylabel="Seconds", ylim=(0, None))
    times.legend(frameon=False)
    _whole_ticks(times)
    for panel in unused:
        panel.remove()
    return png_of(figure)


def _literal(text: str) -> str:
    """Users' text, which matplotlib would otherwise read as a formula or leave out."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def plot_versions(drift: Drift) -> bytes:
    figure, ((bars, lines),) = new_figure(1, 2)
    figure.set_size_inches(12, 4)
    matrix, places = drift.matrix, np.arange(len(drift.names))
    shares = np.zeros((matrix.nodes.size, places.size))
    shares[matrix.rows, owners_of(matrix.starts)] = matrix.shares
    order, bottom = np.argsort(-shares.max(axis=1), kind="stable"), np.zeros(places.size)
    for row, colour in zip(order, COLOURS, strict=False):
        name = _literal(drift.tree.taxa[matrix.nodes[row]].name)
        bars.bar(places, shares[row], bottom=bottom, color=colour, label=name)
        bottom = bottom + shares[row]
    rest = shares[order[len(COLOURS) :]].sum(axis=0)
    bars.bar(places, rest, bottom=bottom, color="0.8", label="others")
    bars.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, reverse=True)
    bars.set(title=f"Profile by {_literal(drift.rank)}", ylabel="Share", ylim=(0, 1))
    bars.yaxis.set_major_formatter(PercentFormatter(1))
    for name, style in (("previous", "s--"), ("latest", "o-")):
        distances = _column(list(drift.rows()), f"distance_to_{name}")
        lines.plot(places, distances, style, color="0.2", markersize=4, label=f"to the {name}")
    lines.set(title="Bray-Curtis distance", ylim=(-0.02, 1.02))
    lines.legend(frameon=False)
    step = places.size // 25 + 1
    for panel in (bars, lines):
        labels = list(map(_literal, drift.names[::step]))
        panel.set_xticks(places[::step], labels, rotation=45, ha="right", rotation_mode="anchor")
        panel.set_xlabel("Version")
    return png_of(figure)
