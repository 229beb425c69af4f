"""The example that users copy."""

from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).parents[2] / "examples" / "python" / "magnet.py"


def test_the_magnet_follows_the_exact_solution_and_then_loses_its_magnetism(run_python):
    printed = run_python(f"import runpy; runpy.run_path({str(EXAMPLE)!r}, run_name='__main__')")
    rows = [line.split()[:2] for line in printed.splitlines()[1:-2]]
    temperature, strength = np.array(rows, float).T
    cold, hot = temperature <= 2.1, temperature >= 2.8
    assert (cold.sum(), hot.sum()) == (6, 3)
    exact = (1 - np.sinh(2 / temperature[cold]) ** -4) ** (1 / 8)
    np.testing.assert_allclose(strength[cold], exact, atol=0.02)
    assert strength[hot].max() < 0.2
