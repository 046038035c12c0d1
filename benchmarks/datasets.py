"""The matrices: real ones read from their publishers' files, and seeded synthetic ones."""

import gzip
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy import sparse

type Matrix = np.ndarray | sparse.csr_matrix | sparse.csc_matrix

IRIS_CSV = Path(__file__).resolve().parents[1] / "examples" / "iris.csv"
PLANTED_COMPONENTS = 300
BLOCK_ENTRIES = 1 << 23


class Unavailable(Exception):
    """Something is not installed; the message gives the remedy."""


def row_blocks(rows: int, columns: int) -> list[slice]:
    step = max(1, BLOCK_ENTRIES // columns)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def embeddings() -> np.ndarray:
    return language_model("embeddings.word_embeddings")


def language_model(layer: str) -> np.ndarray:
    _require_modules("huggingface_hub", "safetensors")
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    try:
        path = hf_hub_download("FacebookAI/xlm-roberta-base", "model.safetensors")
    except OSError as error:
        raise Unavailable("FacebookAI/xlm-roberta-base could not be downloaded") from error
    with safe_open(path, "np") as weights:
        return weights.get_tensor(f"roberta.{layer}.weight")


def fashion_images() -> np.ndarray:
    folder = "/usr/share/datasets/fashion-mnist"
    files = [
        _read_debian_file(f"{folder}/{part}-images-idx3-ubyte.gz", "dataset-fashion-mnist")
        for part in ("train", "t10k")
    ]
    return np.vstack([np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 784) for raw in files])


def dictionary_tfidf() -> sparse.csr_matrix:
    _require_modules("sklearn")
    from sklearn.feature_extraction.text import TfidfVectorizer

    text = _read_debian_file("/usr/share/dictd/gcide.dict.dz", "dict-gcide")
    paragraphs = text.decode(errors="replace").split("\n\n")
    return TfidfVectorizer(min_df=5).fit_transform(paragraphs).sorted_indices()


def iris() -> np.ndarray:
    return np.loadtxt(IRIS_CSV, delimiter=",", skiprows=1, usecols=range(4))


def gaussian(rows: int, columns: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((rows, columns))


def planted(rows: int, columns: int, decay: float = 0.7, seed: int = 0) -> np.ndarray:
    """Components of strength i^-decay, noise just under the last, and non-zero column means."""
    rng = np.random.default_rng(seed)
    rank = min(PLANTED_COMPONENTS, rows, columns)
    strengths = np.arange(1.0, rank + 1) ** -decay
    loadings = strengths[:, None] * np.linalg.qr(rng.standard_normal((columns, rank)))[0].T
    # Unit noise has norm √rows + √columns, and a component has √rows times its strength.
    noise = 0.9 * strengths[-1] / (1 + np.sqrt(columns / rows))
    column_spread = np.linalg.norm(strengths) / np.sqrt(columns)
    means = 2 * column_spread * rng.standard_normal(columns)
    matrix = np.empty((rows, columns))
    for block in row_blocks(rows, columns):
        part = rng.standard_normal(out=matrix[block])
        part *= noise
        part += rng.standard_normal((len(part), rank)) @ loadings
        part += means
    return matrix


def cell_counts(cells: int, genes: int, density: float = 0.09, seed: int = 0) -> sparse.csr_matrix:
    """log1p of Poisson counts, with low-rank log-rates and varied gene means and cell depths."""
    rng = np.random.default_rng(seed)
    programmes = 60
    strengths = 0.5 * np.arange(1.0, programmes + 1) ** -0.5
    loadings = strengths[:, None] * rng.standard_normal((programmes, genes))
    log_gene_means = rng.normal(0, 1.2, genes)

    def draw_rates(count: int) -> np.ndarray:
        log_depths = rng.normal(0, 0.4, (count, 1))
        activity = rng.standard_normal((count, programmes))
        return np.exp(activity @ loadings + log_gene_means + log_depths)

    # The share of non-zeros grows more slowly than the rates, so this iteration converges.
    sample, level = draw_rates(500), density
    for _ in range(20):
        level *= density / -np.expm1(-level * sample).mean()
    blocks = [
        sparse.csr_matrix(rng.poisson(level * draw_rates(block.stop - block.start)), dtype="f4")
        for block in row_blocks(cells, genes)
    ]
    return sparse.vstack(blocks, format="csr").log1p()


def word_counts(
    rows: int, columns: int, per_row: int, decay: float = 1, seed: int = 0
) -> sparse.csr_matrix:
    """Scattered positive entries, column j being chosen in proportion to j^-decay."""
    rng = np.random.default_rng(seed)
    popularity = rng.permutation(np.arange(1.0, columns + 1) ** -decay)
    chosen = rng.choice(columns, rows * per_row, p=popularity / popularity.sum())
    positions = (np.repeat(np.arange(rows), per_row), chosen)
    return sparse.csr_matrix((rng.exponential(size=len(chosen)), positions), (rows, columns))


def _read_debian_file(path: str, package: str) -> bytes:
    if not Path(path).exists():
        raise Unavailable(f"{path} is missing: run `apt install {package}`")
    return gzip.decompress(Path(path).read_bytes())


def _require_modules(*modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise Unavailable(
                f"{module} is missing: run `pip install -r benchmarks/requirements.txt`"
            )
