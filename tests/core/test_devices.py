"""Arrays of other libraries stay in their library and on their device."""

import warnings

import array_api_strict as xp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from routes import forced
from truth import assert_promise, noise, planted, standardised

import eigenlens as el
from eigenlens.core.machine import devices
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


@pytest.fixture
def torch(monkeypatch):
    """PyTorch, with tensors that refuse NumPy as a GPU's do, and DLPack as old versions do."""
    torch = pytest.importorskip("torch")

    def refuse(*args, **options):
        raise TypeError("an implicit conversion")

    monkeypatch.setattr(torch.Tensor, "__array__", refuse)
    monkeypatch.setattr(torch.Tensor, "__dlpack__", refuse)
    return torch


@pytest.fixture
def remote(monkeypatch):
    """Every array takes the path of a GPU's."""
    monkeypatch.setattr(devices, "in_host_memory", lambda _: False)


@pytest.fixture(params=["host", "remote"])
def anywhere(request):
    if request.param == "remote":
        request.getfixturevalue("remote")


@pytest.fixture
def crossings(monkeypatch):
    """The size of each array that comes to the host."""
    sizes, original = [], devices.detached
    monkeypatch.setattr(devices, "detached", lambda a: sizes.append(a.size) or original(a))
    return sizes


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16", "complex128"])
def test_pytorch(torch, anywhere, dtype):
    pytest.importorskip("ml_dtypes")  # It makes NumPy claim to know bfloat16.
    tensor = torch.tensor(100 * X - 299).to(getattr(torch, dtype))
    exact = tensor.to(torch.complex128 if "complex" in dtype else torch.float64).numpy()
    check_on_device(exact, tensor, single=dtype in ("float32", "bfloat16"))


def test_components_multiply_with_their_input(torch, anywhere):
    tensor = torch.tensor(X[:50, :6], dtype=torch.float32)
    assert (tensor @ el.pca(tensor, 2).components.T).dtype == torch.float32


@pytest.mark.parametrize("solver", ["planned", "krylov32"])
def test_autocast_does_not_reach_the_products(torch, remote, solver):
    tensor = torch.tensor(X, dtype=torch.float32)
    with torch.autocast("cpu", torch.bfloat16), forced(solver):
        check_on_device(X.astype("f4"), tensor, single=True)


def test_bfloat16_everywhere(torch, anywhere):
    rows = torch.tensor(noise(0, 96, 16)).bfloat16()
    exact = rows.double().numpy()
    values = np.linalg.svdvals(exact - exact.mean(0))[:4]
    for data in (list(rows), [list(row) for row in rows], list(rows.split(32))):
        assert_allclose(el.pca(data, 4).singular_values, values, rtol=1e-5)
    stack = exact.reshape(6, 16, 16)
    s = el.svd(rows.reshape(6, 16, 16)).s
    assert_allclose(to_host(s), np.linalg.svdvals(stack), rtol=1e-5)
    assert_allclose(to_host(el.det(rows.reshape(6, 16, 16))), np.linalg.det(stack))
    weights = rows[:, 0].abs()
    assert_allclose(
        el.pca(exact, 2, weights=weights).variances,
        el.pca(exact, 2, weights=abs(exact[:, 0])).variances,
    )


def test_bfloat16_rounding_is_null(torch):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x = noise(0, 3000, 2) @ noise(1, 2, 20)
    tensor = torch.tensor(x).bfloat16()
    for data in (tensor, list(tensor), x.astype(bfloat16)):
        assert el.pca(data, 4).is_null.tolist() == [False, False, True, True]
    for data in (tensor[:40], tensor[:40].reshape(2, 20, 20), x[:40].astype(bfloat16)):
        assert (to_host(el.rank(data)) == 2).all()


def test_lazy_negation_and_conjugation(torch, anywhere):
    x = 3 + noise(0, 50, 4)
    conjugate = torch.tensor(1j * x).conj()
    assert_allclose(el.pca(conjugate.imag).mean, -x.mean(0))
    assert_allclose(el.pca(conjugate).mean, -1j * x.mean(0))
    assert el.det(conjugate.imag[:3, :3]) == pytest.approx(-np.linalg.det(x[:3, :3]))


@pytest.mark.parametrize("whiten", [False, True, "zca"])
def test_gradients_pass_through_both_maps(torch, anywhere, whiten):
    x = 1e3 + noise(0, 30, 5) * [1, 2, 3, 4, 5]
    model = el.pca(x, 3, scale=True, whiten=whiten)
    for method, rows in ((model.transform, x), (model.inverse_transform, model.transform(x))):
        tensor = torch.tensor(rows[:3], requires_grad=True)
        with warnings.catch_warnings(action="error", category=UserWarning):
            assert_allclose(method(tensor).detach().numpy(), method(rows[:3]), rtol=1e-11)
            assert torch.autograd.gradcheck(method, tensor, check_forward_ad=True)
            assert method(tensor[0]).requires_grad
            assert method(list(tensor)).requires_grad


def test_function_transformations(torch):
    x = noise(0, 30, 5)
    model, tensor = el.pca(x, 2), torch.tensor(x)
    assert_allclose(torch.vmap(model.transform)(tensor).numpy(), model.transform(x))
    assert_allclose(torch.func.jacrev(model.transform)(tensor[0]).numpy(), model.components)


def test_gradients_in_single_precision_keep_the_centre(torch):
    x = (1e4 + noise(0, 30, 5)).astype("f4")
    model = el.pca(x, 2)
    with torch.autocast("cpu", torch.bfloat16):
        scores = model.transform(torch.tensor(x, requires_grad=True))
    assert scores.dtype == torch.float32
    assert_allclose(scores.detach().numpy(), model.transform(x), atol=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        el.pca,
        el.svd,
        el.pinv,
        lambda x: el.svd(x[None]),
        lambda x: el.pca(iter([x])),
        lambda x: el.pca(noise(0, 20, 3), weights=x[:, 0] ** 2),
        lambda x: el.pca(noise(0, 20, 3)).impute(x),
    ],
)
def test_leaving_the_graph_is_never_silent(torch, call):
    tensor = torch.tensor(noise(0, 20, 3), requires_grad=True)
    with pytest.warns(UserWarning, match="requires gradients") as caught:
        call(tensor)
    assert caught[0].filename == __file__
    with torch.no_grad(), warnings.catch_warnings(action="error", category=UserWarning):
        call(tensor)


def test_tensors_in_every_function(torch, remote, tmp_path):
    x = noise(0, 60, 2) @ noise(1, 2, 6) + 0.1 * noise(2, 60, 6)
    tensor = torch.tensor(x)
    el.pca(tensor, 2).save(tmp_path / "model.npz")
    expected = el.pca(x, 2).transform(x)
    assert_allclose(to_host(el.load(tmp_path / "model.npz").transform(tensor)), expected)
    table = el.PCA(2).set_output(transform="pandas").fit(tensor).transform(tensor)
    assert_allclose(table, expected)
    assert el.PCA(2).fit(tensor).score(tensor) == pytest.approx(el.PCA(2).fit(x).score(x))
    for result in (
        lambda a: el.modes(a, 2).strengths,
        lambda a: el.analyze(a, 2).scores,
        lambda a: el.monitor(a, 2).check(a).q,
        lambda a: el.pca(a, 2, robust=True).variances,
        lambda a: el.compress(a, 2).reconstruct(),
        lambda a: next(iter(el.split_outliers(a))),
        lambda a: el.solve(a, a[:, 0]).x,
        lambda a: el.explain(a[:2, :2]).determinant,
    ):
        assert_allclose(to_host(result(tensor)), to_host(result(x)), atol=1e-8)
    holed = np.where(noise(3, 60, 6) > 1.5, np.nan, x)
    model = el.pca(torch.tensor(holed), 2)
    assert_allclose(to_host(model.impute(torch.tensor(holed))), el.pca(holed, 2).impute(holed))


def test_device_memory_is_checked(torch, remote, monkeypatch):
    monkeypatch.setattr(devices, "free_bytes", lambda _: 1e5)
    monkeypatch.setattr("eigenlens.core.machine.memory.ALWAYS_FITS", 0)
    tensor = torch.tensor(X[:, :20])
    model = el.pca(tensor, 10)
    with pytest.raises(el.TooLargeError, match="on cpu"):
        model.transform(tensor)


@pytest.mark.parametrize("doubles", [False, True])
def test_jax(anywhere, doubles):
    jax = pytest.importorskip("jax")
    x = X[:400, :12].astype("f8" if doubles else "f4")
    with jax.enable_x64(doubles):
        check_on_device(x, jax.numpy.asarray(x), single=not doubles)


def test_results_from_jax_can_be_added_to(remote):
    jax = pytest.importorskip("jax")
    x = X[:400, :60] * np.exp(1j * noise(0, 60))
    with jax.enable_x64(True), forced("gram"):
        result = el.svd(jax.numpy.asarray(x), 3)
    assert_allclose(to_host(result.s), np.linalg.svdvals(x)[:3], rtol=1e-10)


def test_jax_without_float64_is_copied_once(remote, crossings):
    array = pytest.importorskip("jax").numpy.asarray(X, "float32")
    with forced("krylov", compiled=False):
        assert el.pca(array, 3).accuracy.passes > 2
    assert crossings.count(X.size) == 2  # Looked at on opening, and then fetched.


def test_jax_transformations():
    jax = pytest.importorskip("jax")
    x = noise(0, 20, 4).astype("f4")
    model, array = el.pca(x, 2), jax.numpy.asarray(x)
    assert_allclose(to_host(jax.jit(model.transform)(array)), model.transform(x), atol=1e-5)
    slope = jax.grad(lambda a: model.transform(a).sum())(array)
    assert_allclose(to_host(slope)[0], model.components.sum(0), atol=1e-6)
    with pytest.raises(el.InputError, match=r"outside them"):
        jax.jit(lambda a: el.svd(a).s)(array)


@pytest.mark.parametrize("shape", [(3, 3), (2, 3, 3)])
def test_linear_algebra_answers_in_kind(torch, remote, shape):
    a = noise(0, *shape).astype("f4")
    for array in (torch.tensor(a), xp.asarray(a, device=xp.Device("device1"))):
        pairs, solution = el.eig(array), el.solve(array, array)
        assert repr(pairs) + repr(solution) == repr(el.eig(a)) + repr(el.solve(a, a))
        for result in (*pairs, solution.x, el.inv(array), el.pinv(array), el.null_space(array)):
            assert (type(result), result.device) == (type(array), array.device)
        assert_allclose(to_host(el.inv(array) @ array), np.eye(3) + 0 * a, atol=1e-5)
