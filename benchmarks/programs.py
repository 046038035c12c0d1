"""Peers that are other programs."""

import shutil
import subprocess

import numpy as np

from benchmarks.datasets import Unavailable


def output_of(*arguments: object) -> str:
    return subprocess.run([*map(str, arguments)], check=True, capture_output=True, text=True).stdout


def numbers_from_r(script: str, *arguments: object) -> np.ndarray:
    return np.array(output_of("Rscript", "-e", script, *arguments).split(), float)


def require_r(package: str) -> None:
    check = f'cat(+requireNamespace("{package}", quietly = TRUE))'
    if not (shutil.which("Rscript") and numbers_from_r(check)):
        raise Unavailable(f"R with the package {package} is not installed")
