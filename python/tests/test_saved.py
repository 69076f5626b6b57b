"""Models saved by earlier releases, from generated rows, still open and give what they gave then."""

import json
from pathlib import Path

import plumbfit
import pytest
from numpy.testing import assert_allclose

SAVED = Path(__file__).parent / "saved"
EXPECTED = json.loads((SAVED / "expected.json").read_text())


@pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")
@pytest.mark.parametrize("name", sorted(path.name for path in SAVED.glob("v*.json")))
def test_a_saved_model_opens_whole(name):
    fit, expected = plumbfit.load(SAVED / name), EXPECTED["models"][name]
    parts = fit.to_dict().get("groups") or [fit.to_dict()]
    assert [row["estimate"] for part in parts for row in part["coefficients"]] == expected["estimates"]
    predicted = fit.predict(EXPECTED["rows"], **expected["options"])
    for column, values in expected["predictions"].items():
        assert_allclose(predicted[column], values, rtol=1e-12)
