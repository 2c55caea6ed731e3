import os
import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np
from pymc_dcg.inference.kernels.jit import compiling_meanwhile
from pymc_dcg.inference.kernels.linear import copy_into, dot

ones = np.ones(3)
with compiling_meanwhile(lambda: dot(ones, ones)):
    copy_into(ones, ones)
print(dot(ones, ones), len(dot.stats.cache_hits))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only there does a second process help")
def test_the_first_run_says_once_that_it_compiles_and_takes_the_helpers_kernels(tmp_path):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.run(
            [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True, check=True
        )

    first, second = run(), run()
    assert first.stdout == second.stdout == "3.0 1\n"
    assert first.stderr.count("compiling") == 1
    assert "compiling" not in second.stderr
