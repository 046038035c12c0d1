"""The device path on a real CUDA card. Without one, all of this is skipped."""

import shutil
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from routes import forced
from test_devices import X, check_on_device
from truth import noise, planted

import eigenlens as el
from eigenlens.core.machine import devices
from eigenlens.core.machine.devices import to_host

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="it needs a CUDA card")


@pytest.fixture
def torch():
    """With the settings that trade digits for speed."""
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch finds no CUDA card")
    torch.set_float32_matmul_precision("high")  # TF32.
    with torch.autocast("cuda", torch.bfloat16):
        yield torch
    torch.set_float32_matmul_precision("highest")


@pytest.fixture(params=["torch", "cupy", "jax", "jax without float64"])
def on_card(request, monkeypatch):
    """A function that copies an array to the card."""
    if request.param == "torch":
        torch = request.getfixturevalue("torch")
        yield lambda x: torch.tensor(x, device="cuda")
    elif request.param == "cupy":
        yield pytest.importorskip("cupy").asarray
    else:
        monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        jax = pytest.importorskip("jax")
        if jax.default_backend() != "gpu":
            pytest.skip("JAX finds no CUDA card")
        with jax.enable_x64(request.param == "jax"):
            yield jax.numpy.asarray


@pytest.mark.parametrize(
    ("x", "solver"),
    [
        (X, "planned"),
        (X, "krylov"),
        (X.T.astype("f4"), "planned"),
        (X.astype("f4"), "krylov32"),
        (X * np.exp(1j * noise(0, 200)), "planned"),
        (X * 10.0 ** np.linspace(0, -9, 200), "planned"),
        (np.rint(1e3 * X).astype("i4"), "planned"),
    ],
    ids=["tall", "krylov", "wide", "krylov32", "complex", "graded", "integers"],
)
def test_the_promise(on_card, x, solver):
    array = on_card(x)
    stored = to_host(array)
    with forced(solver):
        check_on_device(stored, array, single=stored.dtype in (np.float32, np.complex64))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_short_floats(torch, dtype):
    tensor = torch.tensor(100 * X - 299, device="cuda").to(getattr(torch, dtype))
    check_on_device(to_host(tensor.double()), tensor, single=True)


def test_every_function(on_card):
    x = noise(0, 60, 2) @ noise(1, 2, 6) + 0.1 * noise(2, 60, 6)
    array, holed = on_card(x), np.where(noise(3, 60, 6) > 1.5, np.nan, x)
    for result in (
        lambda a: el.pca(a, 2, whiten=True).transform(a),
        lambda a: el.pca(list(a), 2, scale=True).variances,
        lambda a: el.pca(a, 2, weights=abs(a[:, 0])).variances,
        lambda a: el.pca(iter([a[:30], a[30:]]), 2).variances,
        lambda a: el.pca(a, 2, robust=True).variances,
        lambda a: el.svd(a, 2).reconstruct(),
        lambda a: el.svd(a.reshape(10, 6, 6)).s,
        lambda a: el.PCA(2).fit_transform(a),
        lambda a: el.PCA(2).set_output(transform="pandas").fit(a).transform(a).to_numpy(),
        lambda a: el.TruncatedSVD(2).fit_transform(a),
        lambda a: el.KernelPCA(2, kernel="rbf").fit_transform(a),
        lambda a: el.modes(a, 2).strengths,
        lambda a: el.analyze(a, 2).scores,
        lambda a: el.monitor(a, 2).check(a).q,
        lambda a: el.compress(a, 2).reconstruct(),
        lambda a: el.pinv(a),
        lambda a: el.solve(a, a[:, 0]).x,
    ):
        assert_allclose(to_host(result(array)), to_host(result(x)), atol=1e-4)
    imputed = el.pca(on_card(holed), 2).impute(on_card(holed))
    assert_allclose(to_host(imputed), el.pca(holed, 2).impute(holed), atol=1e-4)


def test_a_few_eigenpairs(on_card):
    half = planted(0, 1500, 100, np.arange(1, 101) ** -0.5)
    array = on_card(half @ half.T)
    values, vectors = result = el.eig(array, 5)
    assert (result.accuracy.solver, vectors.device) == ("lanczos", array.device)
    assert_allclose(
        to_host(values), 1 / np.arange(1, 6), rtol=1e-10 if values.itemsize > 4 else 1e-5
    )


def test_gradients(torch):
    x = 1e3 + noise(0, 30, 5)
    model = el.pca(torch.tensor(x, device="cuda"), 3, scale=True)
    for method, rows in ((model.transform, x), (model.inverse_transform, noise(1, 3, 3))):
        tensor = torch.tensor(rows[:3], device="cuda", requires_grad=True)
        with warnings.catch_warnings(action="error", category=UserWarning):
            assert torch.autograd.gradcheck(method, tensor)
    single = torch.tensor(x, dtype=torch.float32, device="cuda", requires_grad=True)
    assert_allclose(to_host(model.transform(single).detach()), model.transform(x), atol=1e-3)


def test_a_result_that_the_card_cannot_hold(on_card):
    scores = on_card(np.ones((1_000_000, 1), "f4"))
    assert 1e8 < devices.free_bytes(scores) < 1e12
    with pytest.raises(el.TooLargeError, match="GB is free"):
        el.pca(noise(0, 3, 300_000), 1).inverse_transform(scores)
