import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Generated rows with two numbers, a factor and weights."""
    random = np.random.default_rng(1)
    rows = 3000
    frame = pd.DataFrame(
        {
            "a": random.normal(size=rows),
            "b": random.integers(1, 90, rows),
            "g": random.choice(["p", "q", "r"], rows),
            "w": random.uniform(0.5, 2, rows),
        }
    )
    return frame.assign(y=1 + 2 * frame.a - 0.1 * frame.b + (frame.g == "q") + random.normal(size=rows))
