from itertools import combinations

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import ArrowStyle
from matplotlib.text import Text

import pymc_dcg as dcg
from pymc_dcg.reports.plots import style
from pymc_dcg.reports.plots.drawing import draw_graph
from pymc_dcg.reports.plots.layout import choose_bends
from tests.reports.results import make_result, pair_result, repeated, sparse_result

# Matplotlib raises on this name if it is read as mathematics.
NOT_MATHEMATICS = r"$\nonsense_$"
BETA = [[[0, -0.4], [0.5, 0]], [[0.5, 0], [0.2, 0]]]
PLOTS = [
    dcg.plot_graph,
    dcg.plot_unrolled_graph,
    dcg.plot_edges,
    dcg.plot_effects,
    dcg.plot_impulse_response,
    dcg.plot_running_inclusion,
    dcg.plot_residuals,
    dcg.plot_error_dependence,
]


@pytest.mark.parametrize("plot", PLOTS)
def test_a_plot_draws_on_the_given_axes_and_keeps_names_as_text(plot):
    figure, ax = plt.subplots()
    assert plot(make_result(repeated(BETA), names=[NOT_MATHEMATICS, "b"]), ax=ax) is ax
    figure.canvas.draw()
    assert any(NOT_MATHEMATICS in text.get_text() for text in figure.findobj(Text))
    assert plt.get_fignums() == [figure.number]


@pytest.mark.parametrize("plot", PLOTS)
@pytest.mark.filterwarnings("error")
def test_one_outcome_with_no_edges_can_be_plotted(plot):
    assert np.ravel(plot(make_result(np.zeros((1, 5, 2, 1, 1)))))[0].figure.findobj(Text)


def test_sign_lag_and_doubt_show_in_the_edges():
    arrows = dcg.plot_graph(make_result(repeated(BETA))).patches
    looks = sorted(
        (to_hex(arrow.get_edgecolor()).upper(), arrow.get_linestyle() == "solid") for arrow in arrows
    )
    assert looks == [(style.POSITIVE, False)] * 2 + [(style.POSITIVE, True), (style.NEGATIVE, True)]
    (line,) = dcg.plot_graph(pair_result(forward=0.52, backward=0.48)).patches
    assert isinstance(line.get_arrowstyle(), ArrowStyle.Curve)


def test_edges_of_one_pair_part_and_edges_avoid_nodes():
    places = {name: np.array([float(x), 0.0]) for x, name in enumerate("abc")}
    there, back, across = choose_bends([("a", "b"), ("b", "a"), ("a", "c")], places)
    assert abs(there + back) > 0.2
    assert abs(across) > 0.2


def test_sixty_names_do_not_overlap():
    ax = dcg.plot_graph(sparse_result(60, draws=10, names=[f"channel {i}" for i in range(60)]))
    ax.figure.canvas.draw()
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert len(boxes) == 62
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_given_positions_are_used_or_refused():
    result = pair_result(forward=1)
    ax = dcg.plot_graph(result, pos={"y1": (0, 5), "y2": (3, 1)}, edge_labels=False)
    assert [text.get_position() for text in ax.texts] == [(0, 5), (3, 1)]
    with pytest.raises(ValueError, match=r"none for \['y2'\]"):
        dcg.plot_graph(result, pos={"y1": (0, 5)})


def test_a_bare_graph_is_drawn_with_highlights():
    ax = draw_graph(nx.DiGraph([("a", "b"), (("a", 1), "a")]), highlight={("a", "b")})
    assert [len(arrow.get_path_effects()) for arrow in ax.patches] == [2, 1]
    assert "a (lag 1)" in [text.get_text() for text in ax.texts]


def test_the_heat_map_has_effects_in_rows():
    image = dcg.plot_edges(pair_result(none=0.1, forward=0.7, backward=0.2)).images[0].get_array()
    np.testing.assert_allclose(image.filled(np.nan), [[np.nan, 0.2], [0.7, np.nan]])


def test_panels_show_the_numbers_that_they_name():
    result = make_result(repeated(BETA))
    (panel,) = dcg.plot_impulse_response(result, 3, causes="y1", effects="y2").flat
    np.testing.assert_allclose(panel.lines[-1].get_ydata(), dcg.impulse_response(result, 3)[0, 0, :, 1, 0])
    (panel,) = dcg.plot_running_inclusion(pair_result(none=0.3, forward=0.7), edges=[("y1", "y2")]).flat
    assert [line.get_ydata()[-1] for line in panel.lines] == pytest.approx([0.7, 0.7])
    forest = dcg.plot_effects(result, "long_run", causes="y1")
    assert [label.get_text() for label in forest.get_yticklabels()] == ["y1 -> y2"]
    assert forest.collections[-1].get_offsets()[0, 0] == pytest.approx(0.7)
