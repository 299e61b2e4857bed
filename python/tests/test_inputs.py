"""Each kind of object gives the result of the file that it came from."""

import io

import biom
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import skbio

import phylopost
from conftest import EXAMPLE, read_frame, shared


def run(table, tree, metadata, **keywords):
    return pd.DataFrame(phylopost.test(table, tree, metadata, **{"outcome": "group", "quiet": True, **keywords}))


@pytest.fixture
def expected(tree):
    return run(EXAMPLE / "table.tsv", tree, str(EXAMPLE / "metadata.tsv"))


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table,
        lambda table: table.T,
        lambda table: table.astype(np.float32),
        lambda table: table.astype("Int64"),
        lambda table: table.astype(object),
        lambda table: table.reset_index(),
        lambda table: table.astype(pd.SparseDtype(int, 0)),
        lambda table: pd.DataFrame.sparse.from_spmatrix(
            scipy.sparse.csr_array(table * 1.0), table.index, table.columns
        ),
        lambda table: biom.Table(table.to_numpy(), table.index, table.columns),
    ],
)
def test_tables_with_ids(form, table, tree, metadata, expected):
    pd.testing.assert_frame_equal(run(form(table), tree, metadata), expected)


@pytest.mark.parametrize(
    "form", [np.ascontiguousarray, np.asfortranarray, scipy.sparse.csr_array, scipy.sparse.csc_matrix]
)
@pytest.mark.parametrize("transpose", [False, True])
def test_matrices(form, transpose, table, tree, metadata, expected):
    table = table.T if transpose else table
    results = run(form(table.to_numpy()), tree, metadata, row_ids=list(table.index), column_ids=table.columns)
    pd.testing.assert_frame_equal(results, expected)


def test_samples_are_joined_by_id(table, tree, metadata, expected):
    for form in [metadata[::-1], metadata.reset_index(), metadata.reset_index().sample(frac=1, random_state=1)]:
        pd.testing.assert_frame_equal(run(table, tree, form), expected)


def test_numbered_samples_are_not_taken_for_row_numbers(table, tree, metadata, expected):
    table.columns = metadata.index = pd.Index(range(1, len(metadata) + 1), name="sample_id")
    for form in [metadata, metadata.reset_index(), metadata.reset_index()[::-1]]:
        pd.testing.assert_frame_equal(run(table, tree, form), expected)


def test_ids_stay_text(table, metadata):
    ids = ["001", "1", "1.0", "NA", "1e5", "=SUM(A1)", 'a "b"\tc', "Ünï"]
    table.index = [*ids, *table.index[len(ids) :]]
    assert set(ids) <= set(run(table, None, metadata, min_prevalence=0).feature_id)


def test_a_scikit_bio_tree_matches_ids_with_underscores(table, tree, metadata, expected):
    nodes = skbio.TreeNode.read(io.StringIO(tree.read_text().replace("asv", "asv_")))
    results = run(table.rename(index=lambda name: name.replace("asv", "asv_")), nodes, metadata)
    pd.testing.assert_series_equal(results.p_value, expected.p_value)


def test_distances_stand_in_for_the_tree(table, tree, metadata, expected):
    matrix = skbio.TreeNode.read(str(tree)).cophenet()
    for form in [matrix, matrix.to_data_frame()]:
        results = run(table, None, metadata, distances=form).set_index("feature_id").loc[expected.feature_id]
        np.testing.assert_allclose(results.log10_p, expected.log10_p, rtol=1e-3, atol=1e-3)
    with pytest.raises(ValueError, match="not both"):
        run(table, tree, metadata, distances=matrix)


def test_lineages(table, tree, metadata):
    lineages = read_frame(EXAMPLE / "taxonomy.tsv").Taxon
    ranks = lineages.str.split("; ", expand=True).set_axis(
        ["Domain", "Phylum", "Class", "Order", "Family", "Genus"], axis=1
    )
    carried = [{"taxonomy": lineage.split("; ")} for lineage in lineages]
    for results in [
        run(table, tree, metadata, taxonomy=lineages),
        run(table, tree, metadata, taxonomy=ranks),
        run(table.assign(taxonomy=lineages), tree, metadata),
        run(biom.Table(table.to_numpy(), table.index, table.columns, carried), tree, metadata),
    ]:
        assert list(results.taxonomy) == list(lineages[results.feature_id])


def test_categories_are_levels_and_the_first_is_the_reference(table, tree, metadata, expected):
    metadata["batch"] = np.arange(len(metadata)) % 3
    as_factor = run(table, tree, metadata, covariates="factor(batch)")
    pd.testing.assert_frame_equal(
        run(table, tree, metadata.astype({"batch": "category"}), covariates=["batch"]), as_factor
    )
    metadata["group"] = pd.Categorical(metadata.group, ["unused", "ill", "healthy"])
    np.testing.assert_allclose(run(table, tree, metadata).effect, -expected.effect)


def test_missing_values_drop_their_samples(table, tree, metadata):
    metadata = metadata.astype({"age": "Int64", "sex": "category"})
    metadata.loc["sample01", "age"] = pd.NA
    metadata.loc["sample02", "sex"] = np.nan
    metadata.loc["sample03", "group"] = None
    results = run(table, tree, metadata, covariates="age + sex")
    pd.testing.assert_frame_equal(results, run(table, tree, metadata[3:], covariates="age + sex"))


def test_one_rank_of_a_metaphlan_frame_is_tested():
    path = shared("formats/metaphlan/mpa3_merged.txt")
    table = pd.read_csv(path, sep="\t", skiprows=1, index_col=0).select_dtypes("float")
    metadata = pd.DataFrame({"group": np.arange(table.shape[1]) ** 2}, index=table.columns)
    for form in [table, table.T]:
        assert set(run(form, None, metadata, rank="genus").feature_id.str.count(r"\|")) == {5}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.where(table.index.to_series() != "asv002"), 'feature "asv002".*missing'),
        (lambda table: -table, "negative"),
        (lambda table: table.rename(index={"asv002": "asv001"}), "duplicate"),
        (lambda table: table.assign(Total=table.sum(axis=1)), "totals"),
        (lambda table: table.reset_index(drop=True), "row numbers"),
        (lambda table: table.add_prefix("x"), "sample"),
        (lambda table: table[:0], "table"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(spoil, cause, table, tree, metadata):
    with pytest.raises(ValueError, match=cause):
        run(spoil(table), tree, metadata)


def test_ordered_categories_are_a_trend(table, tree, metadata):
    steps = np.arange(len(metadata)) % 3
    grades = pd.Categorical.from_codes(steps, ['z "low"', "m", "a"], ordered=True)
    trend = run(table, tree, metadata.assign(group=grades))
    pd.testing.assert_frame_equal(trend, run(table, tree, metadata.assign(group=steps)))


def test_a_category_may_be_called_na(table, tree, metadata):
    region = pd.Categorical(np.array(["NA", "EU", "AS"])[np.arange(len(metadata)) % 3])
    region[0] = None
    results = phylopost.test(table, tree, metadata.assign(region=region), outcome="group", covariates="region")
    assert results.summary["samples"]["kept"] == len(metadata) - 1
