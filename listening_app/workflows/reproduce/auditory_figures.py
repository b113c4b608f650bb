"""Figures of the auditory features, and of the tree that is learned from them.

`features` has shape (n_clips, n_features), and `emotions` has shape (n_clips,).
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.formatting import format_list, format_percent
from analysis.report.rendering.figures import BLUE, GREY, VERMILION, truncate_label
from listening_app.workflows.reproduce.experiments import create_wide_figure
from ser_engine.classifiers import svm_tree
from ser_engine.classifiers.svm_tree import SvmTree, Tree, iterate_nodes, list_leaves
from ser_engine.features.auditory import CHANNEL_HZ, KEPT, MODULATION_HZ

SIDE_STYLES: list[dict[str, Any]] = [{"color": VERMILION, "marker": "o"}, {"color": BLUE, "marker": "^"}]
MAX_PLOTTED_SPLITS = 6


def plot_feature_maps(features_by_emotion: dict[str, np.ndarray]) -> Figure:
    """Plot each emotion's feature vector as a column of heat maps, with one colour scale per statistic."""
    statistics = np.hsplit(np.array(list(features_by_emotion.values())), 2)
    with create_wide_figure(4.6) as figure:
        grid = figure.subplots(2, len(features_by_emotion), sharex=True, sharey=True)
        for row, title, table in zip(grid, ("Mean", "Standard deviation"), statistics, strict=True):
            for axes, emotion, values in zip(row, features_by_emotion, table, strict=True):
                cells = np.full(KEPT.shape, np.nan)
                cells[KEPT] = values
                mesh = axes.pcolormesh(cells.T, vmin=table.min(), vmax=table.max(), edgecolor="face", lw=0.2)
                axes.set_title(f"{title}: {truncate_label(emotion)}")
                for axis, frequencies, step in (axes.xaxis, CHANNEL_HZ, 5), (axes.yaxis, MODULATION_HZ, 1):
                    labels = [f"{frequency:.0f}" for frequency in frequencies[::step]]
                    axis.set_ticks(np.arange(len(frequencies))[::step] + 0.5, labels)
                axes.set(xlabel="Auditory channel (Hz)", ylabel="Modulation filter (Hz)")
                axes.label_outer()
            figure.colorbar(mesh, ax=row, label="Model units")
    return figure


def plot_components(features: np.ndarray, emotions: np.ndarray, tree: Tree) -> Figure:
    """Plot the clips and the emotions' means on the first two principal components."""
    points = svm_tree.project_samples(features, 2)
    means = {emotion: points[emotions == emotion].mean(axis=0) for emotion in list_leaves(tree)}
    with create_wide_figure(3.8) as figure:
        axes = figure.subplots()
        for side, style in zip(next(iterate_nodes(tree)), SIDE_STYLES, strict=True):
            x, y = points[np.isin(emotions, side)].T
            axes.scatter(x, y, s=9, alpha=0.5, linewidth=0, label=_format_emotions(side), **style)
            for emotion in side:
                axes.plot(*means[emotion], ms=7, markeredgecolor="black", **style)
                _annotate_mean(axes, emotion, means)
        ratios = points.var(axis=0) / features.var(axis=0).sum()
        first, second = (f"({format_percent(ratio, 0)}% of the variance)" for ratio in ratios)
        axes.set(xlabel=f"Component 1 {first}", ylabel=f"Component 2 {second}")
        figure.legend(loc="outside upper center", ncols=2, markerscale=2)
    return figure


def _annotate_mean(axes: Axes, emotion: str, means: dict[str, np.ndarray]) -> None:
    """Label the mean of `emotion` on the side opposite its nearest neighbour, to avoid overlap."""
    point, text = tuple(means[emotion]), truncate_label(emotion)
    nearest = sorted(means.values(), key=lambda mean: float(np.linalg.norm(mean - point)))[1]
    offset, alignment = (7, "left") if point[0] > nearest[0] else (-7, "right")
    box = {"facecolor": "white", "linewidth": 0, "pad": 1, "alpha": 0.85}
    axes.annotate(text, point, (offset, 0), "data", "offset points", ha=alignment, va="center", bbox=box)


def plot_splits(features: np.ndarray, emotions: np.ndarray, tree: Tree) -> Figure:
    """Plot the emotions' mean principal component scores at each of the first nodes."""
    nodes = list(iterate_nodes(tree))[:MAX_PLOTTED_SPLITS]
    column_count = min(3, len(nodes))
    row_count = -(-len(nodes) // column_count)
    with create_wide_figure(2.2 * row_count) as figure:
        for number, sides in enumerate(nodes, start=1):
            mask = np.isin(emotions, sides[0] + sides[1])
            means = svm_tree.project_class_means(features[mask], emotions[mask], SvmTree().components)
            axes, x = figure.add_subplot(row_count, column_count, number), np.arange(means.shape[1]) + 1
            for side, style in zip(sides, SIDE_STYLES, strict=True):
                side_means = means[np.isin(np.unique(emotions[mask]), side)]
                axes.plot(x, side_means.T, color=style["color"], linewidth=0.5, alpha=0.5)
                axes.plot(x, side_means.mean(axis=0), ms=4, label=_format_emotions(side), **style)
            axes.set(xticks=x, xlabel="Principal component", ylabel="Mean score")
            axes.legend(loc="lower left", bbox_to_anchor=(-0.2, 1), fontsize=6.5, borderaxespad=0.2)
    return figure


def plot_tree(tree: Tree) -> Figure:
    """Plot `tree` as a dendrogram, from left to right."""
    leaves = list_leaves(tree)
    with create_wide_figure(0.3 + 0.25 * len(leaves)) as figure:
        axes = figure.subplots()
        _draw_subtree(axes, tree, leaves, depth=0)
        axes.margins(x=0.2, y=0.08)
        axes.invert_yaxis()
        axes.set_axis_off()
    return figure


def _draw_subtree(axes: Axes, tree: Tree, leaves: list[str], depth: int) -> float:
    """Draw `tree` at x = `depth`, and return the y coordinate of its root."""
    if not isinstance(tree, tuple):
        axes.text(depth + 0.05, leaves.index(tree), truncate_label(tree), va="center", size=8.5)
        return leaves.index(tree)
    top, bottom = (_draw_subtree(axes, subtree, leaves, depth + 1) for subtree in tree)
    axes.plot([depth + 1, depth, depth, depth + 1], [top, top, bottom, bottom], color=GREY, linewidth=0.9)
    axes.plot(depth, (top + bottom) / 2, "o", color=BLUE, zorder=3)
    return (top + bottom) / 2


def _format_emotions(emotions: list[str]) -> str:
    return format_list([truncate_label(emotion, 12) for emotion in emotions], max_items=4)
