"""scikit-learn's own tests of these estimators. swap_estimators.py lists the exclusions."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PACKAGE = "sklearn.decomposition.tests"


@pytest.mark.parametrize(
    ("module", "least"),
    [
        ("test_pca", 200),
        ("test_incremental_pca", 15),
        ("test_truncated_svd", 40),
        ("test_kernel_pca", 35),
    ],
)
def test_installed_tests_pass_with_the_class_swapped(module, least, tmp_path):
    if find_spec(PACKAGE) is None:
        pytest.skip("this build of scikit-learn was installed without its tests")
    paths = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(paths),
        "SCIPY_ARRAY_API": "1",  # Or the cases with device arrays are skipped.
        "SKLEARN_RUN_FLOAT32_TESTS": "1",
    }
    options = ["-q", "--tb=short", "-p", "swap_estimators", "-p", "no:cacheprovider"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", f"{PACKAGE}.{module}"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-2000:]
    assert int(re.findall(r"(\d+) passed", run.stdout)[-1]) >= least
