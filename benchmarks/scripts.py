"""Contenders that are timed as a whole process: start, import, read the file and fit."""

import json
import shutil
import subprocess
import sys
import sysconfig

import numpy as np

from benchmarks.calls import Answer
from benchmarks.datasets import Unavailable
from benchmarks.job import Job

EIGENLENS_SCRIPT = """
import numpy as np
import eigenlens as el
{read}
print(el.pca(X, {k}).variances.tolist())
"""
SKLEARN_SCRIPT = """
import numpy as np
from sklearn.decomposition import PCA
{read}
print(PCA({k}).fit(X).explained_variance_.tolist())
"""
READ_BY_SUFFIX = {
    "npy": "X = np.load({path!r})",
    "npz": "from scipy import sparse; X = sparse.load_npz({path!r})",
    "csv": "import pandas; X = pandas.read_csv({path!r}).select_dtypes('number')",
}


def run_script(template: str, path: str, job: Job) -> Answer:
    read = READ_BY_SUFFIX[path.rpartition(".")[2]].format(path=path)
    variances = json.loads(_output([sys.executable, "-c", template.format(read=read, k=job.k)]))
    return Answer(_singular_values(variances, job))


def eigenlens_command(path: str, job: Job) -> Answer:
    command = shutil.which("eigenlens", path=sysconfig.get_path("scripts"))
    if command is None:
        raise Unavailable("the eigenlens command is missing: run `pip install .`")
    summary = json.loads(_output([command, "pca", path, "-k", str(job.count), "--json"]))
    accuracy = summary["accuracy"]
    values = _singular_values(summary["variances"], job)
    return Answer(values, accuracy["solver"], accuracy["passes"])


def _singular_values(variances: list[float], job: Job) -> np.ndarray:
    return np.sqrt(np.array(variances) * (job.rows - 1))


def _output(command: list[str]) -> str:
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        last_line = finished.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(last_line or f"exit status {finished.returncode}")
    return finished.stdout
