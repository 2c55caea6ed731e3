import matplotlib
import pytensor
import pytest
from threadpoolctl import threadpool_limits

matplotlib.use("agg")


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """Test processes run side by side, and their small products gain nothing from threads."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def uncompiled_pytensor():
    """For short fits of many models, where compiling each one's trace would be most of the time."""
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield
