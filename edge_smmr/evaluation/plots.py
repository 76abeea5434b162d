"""The charts in a model's report."""

import io

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from edge_smmr import markup
from edge_smmr.arrays import Array, Image
from edge_smmr.evaluation.evaluate import Case
from edge_smmr.images import size_of

_AS_TEXT = matplotlib.rc_context({"text.parse_math": False})  # a class name may hold a $


def _png(figure: Figure, description: str) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100)
    return markup.image(content.getvalue(), "png", description, 1000)


@_AS_TEXT
def error_plots(cases: list[Case], unit: str) -> str:
    figure = Figure((10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(2, 1.2))
    truth, answers = (
        np.array([case.truth for case in cases]),
        np.array([case.answer for case in cases]),
    )
    if truth.dtype.kind == "U":
        names, sureness = np.unique(truth), np.array([case.prediction.score for case in cases])
        left.barh(names, [100 * np.mean(answers[truth == name] != name) for name in names])
        left.set(xlabel="% named wrongly")
        right.hist(
            [sureness[truth == answers], sureness[truth != answers]],
            label=["right", "wrong"],
            log=True,
        )
        right.set(xlabel="how sure it was, from 0 to 1", ylabel="pictures")
        right.yaxis.set(major_formatter="{x:g}", minor_formatter="")  # the default is in TeX
        right.legend()
    else:
        if cases[0].sample.count is None:
            left.hist([case.error for case in cases], bins=40)
            left.set(xlabel=f"error, in {unit}", ylabel="pictures")
        else:
            left.plot(
                np.column_stack([truth, answers]), linewidth=0.8, label=["labelled", "predicted"]
            )
            left.set(xlabel="scored frames, in order", ylabel=unit)
            left.legend()
        right.scatter(truth, answers, s=6, alpha=0.4)
        right.axline((truth[0], truth[0]), slope=1, color="grey", linewidth=0.8)
        right.set(xlabel=f"labelled {unit}", ylabel=f"predicted {unit}")
    return _png(figure, "Predictions against labels")


@_AS_TEXT
def expert_plot(cases: list[Case], gates: Array, backdrop: Image) -> str:
    figure = Figure((10, 3.2), layout="constrained")
    if gates.ndim == 4:  # gates in every cell of the frame
        width, height = size_of(backdrop)
        for expert, (axes, share) in enumerate(
            zip(
                figure.subplots(1, gates.shape[1], squeeze=False)[0],
                gates.mean(axis=0),
                strict=True,
            )
        ):
            axes.imshow(backdrop[..., ::-1])
            drawn = axes.imshow(
                share, extent=(0, width, height, 0), alpha=0.7, vmin=0, vmax=1, cmap="magma"
            )
            axes.set(
                title=f"expert {expert}" if expert else "the empty expert", xticks=[], yticks=[]
            )
    else:
        truth = np.array([case.truth for case in cases])
        if truth.dtype.kind != "U":
            edges = np.histogram_bin_edges(truth, 12)
            truth = edges[np.digitize(truth, edges[1:-1])].round(1)
        groups, axes = np.unique(truth), figure.subplots()
        shares = np.array([gates[truth == group].mean(axis=0) for group in groups])
        drawn = axes.imshow(shares.T, aspect="auto", vmin=0, cmap="magma")
        axes.set_xticks(range(len(groups)), map(str, groups))
        axes.set(xlabel="label", ylabel="expert", yticks=range(gates.shape[1]))
    figure.colorbar(drawn, ax=figure.axes, label="share of the answer", shrink=0.7)
    return _png(figure, "Each expert's share")
