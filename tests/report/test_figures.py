"""The figures: what they show, and that their labels stay apart and stay text."""

import html
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import combinations

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from numpy.testing import assert_allclose
from report_samples import ODD_NAMES, arrests, oddly_named, planted

import eigenlens as el
from eigenlens.apps.analysis.figures.scores import ellipse
from eigenlens.report.figure_file import write_drawings
from eigenlens.report.figures import fonts


def dots(figure):
    lines = [line for line in figure.axes[0].lines if line.get_linestyle() == "None"]
    return np.vstack([line.get_xydata() for line in lines])


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_every_figure_is_written_in_every_format(tmp_path, suffix, start):
    written = arrests(rotate="varimax", bootstrap=20).figures(tmp_path / f"f.{suffix}")
    names = ["biplot", "correlations", "loadings", "outliers", "rotated", "scores", "scree"]
    assert (
        sorted(tmp_path.iterdir())
        == sorted(written)
        == [tmp_path / f"f-{name}.{suffix}" for name in names]
    )
    assert all(path.read_bytes().startswith(start) for path in written)


def test_scores_may_be_drawn_for_components_that_were_not_kept():
    figure = arrests(k=2).plot("scores", components=(4, 1))
    assert isinstance(figure, Figure)
    assert_allclose(dots(figure), arrests(k=4).scores[:, [3, 0]], atol=1e-12)
    assert figure.axes[0].get_xlabel() == "PC4 (4.3%)"


def test_loadings_follow_the_components_that_are_asked_for():
    a = el.analyze(planted(40, 8, rank=6), 6, bootstrap=0)
    panels = a.plot("loadings", (5, 6)).axes
    assert [axes.get_title("left")[:3] for axes in panels] == ["PC1", "PC2", "PC5", "PC6"]
    assert_allclose(sorted(bar.get_width() for bar in panels[3].patches), sorted(a.loadings["PC6"]))


def test_the_biplot_is_scaled_as_it_says():
    a = arrests()
    figure, deviations = a.plot("biplot"), np.sqrt(a.model.variances)
    stretch = float(figure.get_supxlabel().split("SD × ")[1].split(". ")[0])
    assert_allclose(dots(figure), a.scores / deviations)
    arrows = [each for each in figure.axes[0].patches if isinstance(each, FancyArrowPatch)]
    tips = sorted(arrow._posA_posB[1] for arrow in arrows)
    assert_allclose(tips, sorted((a.loadings * deviations * stretch).tolist()))


def test_an_ellipse_holds_its_share_of_normal_points():
    points = np.random.default_rng(0).normal(size=(20_000, 2)) @ [[3, 1], [0, 0.2]] + 5
    outline = matplotlib.path.Path(ellipse(points.mean(axis=0), np.cov(points.T)))
    assert outline.contains_points(points).mean() == pytest.approx(0.95, abs=0.005)


@pytest.mark.parametrize("name", ["scores", "biplot", "correlations"])
def test_labels_neither_overlap_nor_leave_the_axes(name):
    names = [f"Measurement {number}" for number in range(16)]
    table = pl.DataFrame(planted(60, 16, rank=1), schema=names)
    ids, groups = [f"Sample {row}" for row in range(60)], ["north", "south", "west"] * 20
    axes = el.analyze(table, id=ids, group=groups).plot(name).axes[0]
    boxes = [text.get_window_extent() for text in axes.texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(axes.bbox.count_contains(box.corners()) == 4 for box in boxes)
    needed = groups if name == "scores" else names
    assert set(needed) <= {text.get_text() for text in axes.texts}


def test_spectra_get_curves_over_their_wavelengths_and_other_columns_get_bars():
    wavelengths = np.arange(1100, 1300, 2)
    peaks = np.exp(-(((wavelengths - np.c_[[1150, 1230]]) / 15) ** 2))
    names = [f"{each} nm" for each in wavelengths]
    axes = el.analyze(pl.DataFrame(planted(30, 2) @ peaks, schema=names)).plot("loadings").axes[-1]
    assert_allclose(axes.lines[0].get_xdata(), wavelengths)
    assert "nm" in axes.get_xlabel()
    bars = el.analyze(planted(30, 2000)).plot("loadings").axes[0].patches
    assert 15 <= len(bars) <= 30


@pytest.mark.parametrize("name", ["scores", "biplot", "loadings"])
def test_odd_names_stay_text(tmp_path, name):
    oddly_named().plot(name).savefig(tmp_path / "f.svg")
    svg = (tmp_path / "f.svg").read_text(encoding="utf-8")
    assert "<script" not in svg
    assert all(f">{html.escape(each, quote=False)}</text>" in svg for each in ODD_NAMES[1:])


def test_chinese_names_are_drawn_with_an_installed_font(tmp_path, caplog):
    if fonts.families_for("温度") == fonts.families_for(""):
        pytest.skip("no Chinese font is installed")
    figure = oddly_named(["温度", "湿度", "Größe"]).plot("scores")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(tmp_path / "f.png")
        figure.savefig(tmp_path / "f.pdf")
    assert [str(each.message) for each in caught] == []
    assert caplog.messages == []


def test_a_character_that_no_font_has_gets_one_notice(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(fonts, "families_for", lambda text: ("DejaVu Sans",))
    drawing = partial(oddly_named(["温度", "湿度"]).plot, "loadings")
    write_drawings({tmp_path / name: drawing for name in ("a.pdf", "b.png")}, dpi=50)
    assert capsys.readouterr().err.count("no installed font") == 1


def test_figures_can_be_drawn_from_several_threads():
    a = arrests()
    with ThreadPoolExecutor(3) as pool:
        pictures = set(pool.map(lambda _: a.plot("scree")._repr_png_(), range(3)))
    assert pictures == {a.plot("scree")._repr_png_()}
    assert matplotlib.rcParams["text.parse_math"]


def test_the_users_settings_neither_change_nor_matter():
    plain = arrests().plot("scree")._repr_png_()
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        before = matplotlib.rcParams.copy()
        assert arrests().plot("scree")._repr_png_() == plain
        assert dict.__eq__(matplotlib.rcParams, before)


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never():
    script = (
        "import sys, eigenlens as el; a = el.analyze([[0, 1], [2, 1], [4, 5]]); a.scores\n"
        "assert 'matplotlib' not in sys.modules\n"
        "a.plot('biplot'); assert 'matplotlib.pyplot' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pie"], "'scree'"),
        (["rotated"], "choose from"),
        (["scores", (1, 5)], "from 1 to 4"),
        (["scores", (2, 2)], "different"),
    ],
)
def test_an_impossible_figure_is_refused(arguments, cause):
    with pytest.raises(el.InputError, match=cause):
        arrests().plot(*arguments)
