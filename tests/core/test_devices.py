"""Arrays of other libraries stay in their library and on their device."""

import array_api_strict as xp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from routes import forced
from truth import assert_promise, noise, planted, standardised

import eigenlens as el
from eigenlens.core.machine.devices import to_host

X = planted(0, 3000, 200, np.arange(1, 201) ** -0.7) + 3


def check_on_device(x, array, single=False):
    model, result = el.pca(array, 4, whiten=True), el.svd(array, 4)
    scores = model.transform(array)
    outputs = (
        *result,
        result.reconstruct(2),
        model.components,
        scores,
        model.inverse_transform(scores),
    )
    for output in outputs:
        assert (type(output), output.device) == (type(array), array.device)
    assert scores.dtype == result.U.dtype
    assert_allclose(np.cov(to_host(scores).T), np.eye(4), atol=1e-4 if single else 1e-8)
    components = to_host(model.components)
    assert_promise(standardised(x), model.singular_values, components, model.accuracy, single)
    u, s, vh = map(to_host, result)
    assert_promise(standardised(x, False), s, vh, result.accuracy, single, u)


@pytest.mark.parametrize("device", ["CPU_DEVICE", "device1"])
@pytest.mark.parametrize("solver", ["planned", "krylov"])
@pytest.mark.parametrize(
    "x", [X, X.T, X[:20, :6], X.astype("f4")], ids=["tall", "wide", "small", "f4"]
)
def test_array_api_strict(device, solver, x):
    with forced(solver):
        check_on_device(x, xp.asarray(x, device=xp.Device(device)), x.dtype == "f4")


def test_the_rows_never_come_to_the_host(monkeypatch):
    moved, original = [], np.from_dlpack
    monkeypatch.setattr(np, "from_dlpack", lambda a, **o: moved.append(a.size) or original(a, **o))
    x = noise(0, 50_000, 30)
    array = xp.asarray(x, device=xp.Device("device1"))
    el.pca(array, 3).transform(array)
    el.svd(array, 3)
    assert 0 < sum(moved) < x.size / 20


def test_a_device_without_float64():
    device = xp.Device("no_float64")
    x = X.astype("f4")
    check_on_device(x, xp.asarray(x, device=device), single=True)


@pytest.mark.parametrize("on_host", [True, False])
@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16", "complex128"])
def test_pytorch(monkeypatch, on_host, dtype):
    torch = pytest.importorskip("torch")
    if not on_host:  # Take the path that a GPU's tensors take.
        monkeypatch.setattr("eigenlens.core.machine.devices.in_host_memory", lambda _: False)
    tensor = torch.tensor(100 * X - 299).to(getattr(torch, dtype))
    exact = tensor.detach().to(torch.complex128 if "complex" in dtype else torch.float64).numpy()
    check_on_device(exact, tensor, single=dtype in ("float32", "bfloat16"))


def test_bfloat16_rounding_is_null_and_weights_may_need_gradients():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(noise(0, 3000, 2) @ noise(1, 2, 20)).bfloat16()
    model = el.pca(tensor, 4, weights=torch.ones(3000, requires_grad=True))
    assert model.is_null.tolist() == [False, False, True, True]
