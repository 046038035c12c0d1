"""PLINK files, against LAPACK on the mean-imputed calls and against plink2."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenlens as el
from eigenlens.cli import main
from eigenlens.core.machine import memory
from eigenlens.tables import calls, file_source, genotypes

bed_reader = pytest.importorskip("bed_reader")

SAMPLES, VARIANTS = 121, 1503  # Neither fills its last byte.


def simulated():
    """Three populations by the Balding-Nichols model, with 2% of the calls missing."""
    rng = np.random.default_rng(0)
    shared, drift = rng.uniform(0.1, 0.9, VARIANTS), np.array([[6], [12], [25]])
    own = rng.beta(shared * drift, (1 - shared) * drift)
    counts = rng.binomial(2, own[np.arange(SAMPLES) % 3]).astype(float)
    counts[:, 5] = 0
    counts[rng.random(counts.shape) < 0.02] = np.nan
    return counts


COUNTS = simulated()
MEANS = np.nanmean(COUNTS, axis=0)
IMPUTED = np.where(np.isnan(COUNTS), MEANS, COUNTS)
STANDARD = (IMPUTED - MEANS) / np.sqrt(np.where(MEANS > 0, MEANS * (1 - MEANS / 2), 1))


def write(name, counts=COUNTS, variants=range(VARIANTS), **changes):
    rows, width = counts.shape
    properties = {
        "iid": [f"s{i}" for i in range(rows)],
        "fid": [f"pop{i % 3}" for i in range(rows)],
        "sid": [f"rs{j}" for j in variants],
        "chromosome": ["1"] * width,
        "bp_position": np.arange(1, width + 1),
        "allele_1": ["A"] * width,
        "allele_2": ["G"] * width,
    }
    bed_reader.to_bed(name, counts.copy(), properties | changes)
    return name


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.bed")


@pytest.fixture
def packed(monkeypatch):
    monkeypatch.setattr(file_source, "_LOADED_BYTES", 0)
    monkeypatch.setattr(genotypes, "_BLOCK_CELLS", 20_000)
    monkeypatch.setattr(calls, "_UNPACKED_CELLS", 50_000)


def check_fit(tolerance):
    model = el.pca("a.bed", 4, scale="binomial")
    truth = np.linalg.svd(STANDARD, compute_uv=False)[:4]
    assert_allclose(model.singular_values, truth, tolerance)
    assert_allclose(model.transform("a.bed"), STANDARD @ model.components.T, atol=300 * tolerance)
    assert (model.columns[0], model.n_missing) == ("rs0_A(/G)", np.isnan(COUNTS).sum())


def test_a_small_file_has_full_accuracy():
    check_fit(1e-10)


def test_a_large_file_is_unpacked_piece_by_piece(packed):
    assert isinstance(el.read("a.bed").source.block, calls.Calls)
    check_fit(1e-5)


@pytest.mark.parametrize("least_compiled", [0, np.inf])
def test_calls_that_do_not_fit_go_to_a_file(packed, monkeypatch, least_compiled):
    monkeypatch.setattr(calls, "LEAST_COMPILED_WORK", least_compiled)
    with monkeypatch.context() as patch:
        patch.setattr(memory, "fits", lambda size: False)
        block = el.read("a.bed").source.block
    assert isinstance(block.packed.base, np.memmap)
    for cut in (slice(None), slice(3, 50), slice(2, 119, 9), slice(7, 8)):
        assert_allclose(block[cut].toarray(), IMPUTED[cut], 1e-6)
        assert_allclose(block.transposed()[cut].toarray(), IMPUTED.T[cut], 1e-6)


def test_more_samples_than_variants(packed):
    model = el.pca(write("tall.bed", COUNTS[:, :30], range(30)))
    assert_allclose(
        model.variances[:20], np.linalg.eigvalsh(np.cov(IMPUTED[:, :30].T))[:9:-1], 1e-4
    )


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_scores_are_those_of_plink2():
    chromosomes = ["1"] * 1300 + ["23"] * (VARIANTS - 1300)
    counts = COUNTS.copy()
    counts[:, 1300:] = 2 * (np.arange(SAMPLES) % 2)[:, None]  # This would be PC1.
    write("x.bed", counts, chromosome=chromosomes, sex=[2] * SAMPLES)
    line = "plink2 --bfile x --pca 2 --threads 1 --memory 700 --out theirs"
    subprocess.run(line.split(), check=True, capture_output=True)
    assert main(["pca", "x.bed", "-k", "2", "--scale", "binomial", "--scores", "ours.csv"]) == 0
    ours, theirs = pl.read_csv("ours.csv"), pl.read_csv("theirs.eigenvec", separator="\t")
    assert ours["IID"].equals(theirs["IID"])
    for name in ("PC1", "PC2"):
        assert abs(np.corrcoef(ours[name], theirs[name])[0, 1]) > 0.999


@pytest.mark.parametrize("is_packed", [False, True])
def test_new_samples_are_matched_by_variant_and_allele(is_packed, request):
    if is_packed:
        request.getfixturevalue("packed")
    model = el.pca("a.bed", 2, scale="binomial")
    model.save("m.npz")
    rng = np.random.default_rng(1)
    order, swapped = rng.permutation(VARIANTS)[40:], rng.random(VARIANTS - 40 + 1) < 0.5
    new = np.c_[COUNTS[:9:3, order], [0, 1, 2]]  # One population, so its own means would not do.
    first, second = np.where(swapped, "G", "A"), np.where(swapped, "A", "G")
    new = np.where(swapped, 2 - new, new)
    first[np.nansum(new, axis=0) == 0] = "0"
    write("new.bed", new, [*order, "other"], allele_1=first, allele_2=second)
    expected = STANDARD[:9:3, order] @ model.components.T[order]
    with pytest.warns(UserWarning, match="lacks 40 of the model's 1,503"):
        assert_allclose(model.transform("new.bed"), expected, atol=1e-3)
    assert main(["apply", "m.npz", "new.bed", "-o", "out.csv"]) == 0
    written = pl.read_csv("out.csv")
    assert written["IID"].to_list() == ["s0", "s1", "s2"]
    assert_allclose(written.select("PC1", "PC2"), expected, atol=1e-3)


def test_other_alleles_are_another_variant():
    model = el.pca("a.bed", 2)
    with pytest.raises(el.InputError, match="other alleles"):
        model.transform(write("new.bed", allele_2=["C"] * VARIANTS))


def test_a_model_without_names_goes_by_position():
    model = el.pca(IMPUTED, 2)
    assert_allclose(model.transform(write("new.bed", COUNTS[:3])), model.transform(IMPUTED[:3]))


def test_names_and_choices(capsys):
    Path("a.bim").write_text(Path("a.bim").read_text().replace("\t", " ").replace("rs1 ", ". "))
    data = el.read("a.bed", exclude=["rs0_A(/G)"])
    assert data.columns[:2] == ("1:2_A(/G)", "rs2_A(/G)")
    assert (data.id_column, data.group_columns) == ("IID", ("FID",))
    assert_allclose(data.load(), IMPUTED[:, 1:])
    assert main(["pca", "a.bed", "-k", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["n_rows"] == SAMPLES
    with pytest.raises(el.InputError, match="also an input"):
        el.pca("a.bed", 1).save("a.fam")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("a.bed", lambda content: content[:-5], "saved together"),
        ("a.bed", lambda content: b"xx" + content[2:], "damaged"),
        ("a.bed", lambda content: b"", "a.bed"),
        ("a.bim", lambda content: content.partition(b"\n")[2], "saved together"),
        ("a.bim", lambda content: content.replace(b"\tA", b""), "a.bim is damaged"),
        ("a.fam", lambda content: b"", "saved together"),
        ("a.fam", None, "cannot read a.fam"),
    ],
)
def test_damage_gets_one_line(name, change, cause, capsys):
    path = Path(name)
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    assert main(["pca", "a.bed", "--scores", "out.csv"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("out.csv").exists()
