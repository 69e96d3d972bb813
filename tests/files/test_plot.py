import numpy as np
import pytest

from bitspike import Stream
from bitspike.files.outline import Outline
from bitspike.files.plot import draw, save_plot


def test_a_long_run_is_thinned_without_losing_its_spike():
    values = np.random.default_rng(2).normal(size=100_000)
    values[77_777] = 40
    stream, outline = Stream(), Outline()
    for part in np.split(values, [10, 30_001, 90_000]):
        outline.add(stream.observe(part), None)
    assert 3000 <= len(outline.rows) <= 6000
    assert np.array_equal(
        outline.least["value", "value"], np.minimum.reduceat(values, outline.rows)
    )
    panel = draw(outline, "title").axes[0]
    assert panel.lines[0].get_ydata().max() == 40
    marked = [line[0, 0] for line in panel.collections[-1].get_segments()]
    assert 77_777 in marked


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("data", "times"),
    [
        ([1.0], [1e9]),
        ([7.0] * 50, [1e9] * 50),
        ([1e308, -1e308, 5e-324, None] * 20, None),
        (["a", "b"] * 20, [2e11, None] * 20),
        ({f"$x^{n} 東京": [1.0, 2, None, n] for n in range(8)}, [4e8, 2e8, 3e8, 1e8]),
    ],
)
def test_odd_runs_can_be_drawn(tmp_path, data, times):
    outline = Outline()
    outline.add(Stream().observe(data, times), times and np.array(times, float))
    save_plot(outline, r"$\bad$", tmp_path / "out.png")
    assert (tmp_path / "out.png").stat().st_size > 5000
