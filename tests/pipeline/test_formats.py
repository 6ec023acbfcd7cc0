"""Files as users bring them give the same task as one clean file."""

import csv
import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import io, sparse

import scibflow as sf

pytestmark = pytest.mark.filterwarnings("ignore")
# Labels that a careless reader of tables would split, garble or merge.
LABELS = {"type_1": "T, naïve", "type_2": "NK", "type_3": "01", "type_4": "1"}


@pytest.fixture
def counts(counts):
    counts.obs["cell_type"] = counts.obs["cell_type"].map(LABELS)
    return counts


@pytest.fixture
def assert_same_as_clean(task_of):
    """Check a task against the one made from `counts` in a single `.h5ad`."""
    clean = task_of()

    def check(task):
        assert_allclose(task.X.toarray(), clean.X.toarray(), atol=1e-6)
        for key in "batch", "label":
            assert task.obs[key].tolist() == clean.obs[key].tolist()

    return check


def write_mtx(adata, folder):
    """Write a 10x folder of gzipped files, with an antibody that must be left out."""
    folder.mkdir(parents=True)
    with gzip.open(folder / "matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, sparse.vstack([adata.X.T, np.ones(adata.n_obs)]).astype(int))
    features = [[name, name, "Gene Expression"] for name in adata.var_names]
    features.append(["a", "a", "Antibody Capture"])
    for name, rows in ("features", features), ("barcodes", adata.obs_names):
        pd.DataFrame(rows).to_csv(folder / f"{name}.tsv.gz", sep="\t", header=False, index=False)


def write_plain_mtx(adata, folder):
    """Write a 10x folder of uncompressed files, with a prefix as on GEO."""
    write_mtx(adata, folder)
    for path in list(folder.iterdir()):
        path.with_name(f"GSM1_{path.stem}").write_bytes(gzip.decompress(path.read_bytes()))
        path.unlink()


def write_10x_h5(adata, path):
    genes = adata.var_names.to_numpy("S")
    arrays = {
        "data": adata.X.data.astype("i4"),
        "indices": adata.X.indices,
        "indptr": adata.X.indptr,
        "shape": adata.shape[::-1],
        "barcodes": adata.obs_names.to_numpy("S"),
        "features/id": genes,
        "features/name": genes,
        "features/feature_type": [b"Gene Expression"] * adata.n_vars,
        "features/genome": [b"x"] * adata.n_vars,
    }
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[f"matrix/{name}"] = values


def write_old_h5ad(adata, path):
    """Write an `.h5ad` as anndata did before 0.7, with `obs` and `var` as arrays of records."""
    with h5py.File(path, "w") as file:
        file["X"] = adata.X.toarray()
        columns = [adata.obs_names.to_numpy("S"), *(adata.obs[key].cat.codes for key in adata.obs)]
        file["obs"] = np.rec.fromarrays(columns, names=["index", *adata.obs])
        file["var"] = np.rec.fromarrays([adata.var_names.to_numpy("S")], names=["index"])
        for key in adata.obs:
            file[f"uns/{key}_categories"] = np.array(
                adata.obs[key].cat.categories, h5py.string_dtype()
            )


@pytest.mark.parametrize(
    ("name", "write", "has_obs"),
    [
        ("a.zarr", lambda adata, path: adata.write_zarr(path), True),
        ("old.h5ad", write_old_h5ad, True),
        ("a.h5", write_10x_h5, False),
        ("matrix", write_mtx, False),
        ("plain", write_plain_mtx, False),
    ],
)
def test_other_formats(assert_same_as_clean, task_of, counts, tmp_path, name, write, has_obs):
    write(counts, tmp_path / name)
    counts.obs[::-1].to_csv(tmp_path / "cells.csv")
    metadata = None if has_obs else str(tmp_path / "cells.csv")
    assert_same_as_clean(task_of(file=str(tmp_path / name), metadata=metadata))


def as_r_writes(obs, path):
    """Write a table with quoted text, and no heading over the row names."""
    obs.to_csv(path, sep="\t", index_label=False, quoting=csv.QUOTE_ALL)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        (
            "excel.csv",
            lambda obs, path: obs.to_csv(path, encoding="utf-8-sig", lineterminator="\r\n"),
        ),
        ("german.csv", lambda obs, path: obs.to_csv(path, sep=";", encoding="cp1252")),
        ("unicode.txt", lambda obs, path: obs.to_csv(path, sep="\t", encoding="utf-16")),
        ("cells.tsv.gz", lambda obs, path: obs.to_csv(path, sep="\t")),
        ("cells.xlsx", lambda obs, path: obs.to_excel(path)),
        ("r.tsv", as_r_writes),
        (
            "numbered.csv",
            lambda obs, path: obs.assign(barcode=obs.index).reset_index(drop=True).to_csv(path),
        ),
        ("padded.csv", lambda obs, path: (obs.astype(str) + " ").add_suffix(" ").to_csv(path)),
        ("blank_rows.csv", lambda obs, path: path.write_text(obs.to_csv() + ",,\n,,\n\n")),
    ],
)
def test_metadata_as_people_save_it(assert_same_as_clean, task_of, counts, tmp_path, name, write):
    write(counts.obs.sample(frac=1, random_state=0), tmp_path / name)
    counts.obs = counts.obs[[]]
    assert_same_as_clean(task_of(counts, metadata=str(tmp_path / name)))


def test_cells_that_the_metadata_lacks_are_left_out_and_counted(plan_of, read, counts, tmp_path):
    counts.obs[10:].to_csv(tmp_path / "cells.csv")
    plan = plan_of(dataset={"metadata": str(tmp_path / "cells.csv")})
    assert read(plan).obs_names.equals(counts.obs_names[10:])
    assert plan.tasks[0].summary.notes == ["10 cells are not in cells.csv: left out."]
    counts.obs.rename(index=str.upper).to_csv(tmp_path / "cells.csv")
    with pytest.raises(sf.InputError, match=r"like 'cell_1'.*'CELL_1'"):
        plan_of(dataset={"metadata": str(tmp_path / "cells.csv")})


@pytest.mark.parametrize("naming", ["prefix", "column"])
def test_one_10x_folder_per_batch_with_repeated_barcodes(
    assert_same_as_clean, task_of, counts, tmp_path, naming
):
    table = counts.obs.assign(barcode=np.tile([f"AC{i}-1" for i in range(150)], 3))
    for batch, cells in table.groupby("batch").indices.items():
        sample = counts[cells].copy()
        sample.obs_names = table["barcode"].iloc[cells]
        write_mtx(sample, tmp_path / batch / "outs" / "filtered")
    if naming == "prefix":
        table["barcode"] = table.pop("batch").astype(str) + "_" + table["barcode"]
    table[::-1].to_csv(tmp_path / "cells.csv", index=False)
    files = {"file": str(tmp_path / "batch_*" / "outs" / "filtered"), "batch_key": None}
    assert_same_as_clean(task_of(**files, metadata=str(tmp_path / "cells.csv")))


def test_files_are_joined_on_their_shared_genes(plan_of, read, task_of, counts, lognorm, tmp_path):
    counts[:200, :-5].write_h5ad(tmp_path / "a.h5ad")
    counts[200:, :2:-1].write_h5ad(tmp_path / "b.h5ad")
    files = {"file": {"one": str(tmp_path / "a.h5ad"), "two": str(tmp_path / "b.h5ad")}}
    plan = plan_of(dataset=files)
    assert plan.tasks[0].summary.notes == ["8 of 300 genes are not in every file: left out."]
    assert_allclose(read(plan).X.toarray(), task_of(counts[:, 3:-5].copy()).X.toarray(), atol=1e-6)
    batch_per_file = plan_of(dataset=files | {"batch_key": None}).tasks[0]
    assert batch_per_file.batch_sizes == {"one": 200, "two": 250}

    lognorm[200:].write_h5ad(tmp_path / "b.h5ad")
    with pytest.raises(sf.InputError, match="one has counts; two has log-normalised"):
        plan_of(dataset=files)


def test_a_seurat_object_gets_the_conversion_command(plan_of, tmp_path):
    (tmp_path / "a.rds").touch()
    with pytest.raises(sf.InputError, match="write_h5ad"):
        plan_of(dataset={"file": str(tmp_path / "a.rds")})
