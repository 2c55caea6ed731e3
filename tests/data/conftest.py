import dataclasses

import numpy as np
import pandas as pd
import pytest

from pymc_dcg.data import read_panel


@pytest.fixture
def visits():
    """Eight subjects with five visits each, in order."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"id": np.repeat(np.arange(1, 9), 5), "week": np.tile(np.arange(5), 8)})
    return table.assign(**{name: rng.normal(size=40).round(6) for name in ("pain", "sleep", "dose")})


@pytest.fixture
def read():
    """read_panel with the roles of the `visits` table as defaults."""

    def read(table, **settings):
        return read_panel(
            table, **{"outcomes": ["pain", "sleep"], "subject": "id", "time": "week"} | settings
        )

    return read


@pytest.fixture
def assert_same_panel():
    def assert_same_panel(first, second, ignore=()):
        for name in {field.name for field in dataclasses.fields(first)} - {"table_row", "account", *ignore}:
            np.testing.assert_equal(getattr(first, name), getattr(second, name), err_msg=name)

    return assert_same_panel
