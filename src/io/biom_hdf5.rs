//! BIOM 2, which is HDF5. This is the only module that knows the HDF5 library.

use hdf5_reader::{Dataset, Datatype, H5Type, Hdf5File, OpenOptions, error::Error as Hdf5Error};

use super::{headings::Lineage, stream::damaged};
use crate::{
    data::{
        FeatureTable,
        limits::{self, Limit},
    },
    error::{Error, Result, invalid},
};

/// Deflate shrinks nothing by more than this, so no dataset can be larger than the file by more.
const BEST_COMPRESSION: usize = 1032;

pub(super) fn parse(bytes: Vec<u8>) -> Result<FeatureTable> {
    let largest = bytes.len().saturating_mul(BEST_COMPRESSION);
    let options = OpenOptions::default().with_max_read_bytes(largest).with_max_chunk_bytes(largest);
    let file = Hdf5File::from_vec_with_options(bytes, options).map_err(damaged)?;
    let ids = |path: &str| dataset(&file, path, limits::IDS).and_then(|ids| strings(&ids));
    let (feature_ids, sample_ids) = (ids("observation/ids")?, ids("sample/ids")?);

    // Of the two copies of the matrix, this is the one that biom-format reads. The other can be stale.
    let matrix = |name: &str| numbers(&dataset(&file, &format!("sample/matrix/{name}"), limits::ENTRIES)?);
    let (starts, features, values) = (matrix("indptr")?, matrix("indices")?, matrix("data")?);
    let is_consistent = starts.len() == sample_ids.len() + 1
        && starts.is_sorted()
        && (starts[0], starts[sample_ids.len()]) == (0.0, values.len() as f64)
        && features.len() == values.len()
        && features.iter().all(|&feature| feature >= 0.0);
    if !is_consistent {
        return Err(damaged("its sparse matrix does not fit its ids"));
    }
    let spans = starts.array_windows().map(|&[start, end]| start as usize..end as usize).enumerate();
    let entries = spans.flat_map(|(sample, span)| span.map(move |entry| (sample, entry)));
    let entries = entries.map(|(sample, entry)| (features[entry] as usize, sample, values[entry]));
    let table = FeatureTable::from_triplets(feature_ids, sample_ids, entries)?;
    let lineages = lineages(&file, table.feature_ids().len())?;
    table.with_lineages(lineages)
}

fn dataset(file: &Hdf5File, path: &str, limit: Limit) -> Result<Dataset> {
    let dataset =
        file.dataset(path).map_err(|error| invalid!("the file is damaged, or not a BIOM 2 table ({error})"))?;
    limit.check(dataset.num_elements().map_err(damaged)?)?;
    Ok(dataset)
}

fn unreadable(error: Hdf5Error) -> Error {
    match error {
        Hdf5Error::Context { source, .. } => unreadable(*source),
        Hdf5Error::UnsupportedFilter(filter) => invalid!(
            "the file is compressed with LZF or another method that cannot be read here ({filter}); write it again with \
             biom convert --to-hdf5, which uses gzip"
        ),
        other => damaged(other),
    }
}

fn strings(dataset: &Dataset) -> Result<Vec<String>> {
    match dataset.dtype() {
        // An empty list has no type of its own, and R writes numbered ids as numbers.
        Datatype::FixedPoint { .. } | Datatype::FloatingPoint { .. } => {
            Ok(numbers(dataset)?.iter().map(f64::to_string).collect())
        }
        _ => dataset.read_strings().map_err(unreadable),
    }
}

/// Any numeric dataset as floats, which hold every index exactly.
fn numbers(dataset: &Dataset) -> Result<Vec<f64>> {
    fn read<T: H5Type + Copy>(dataset: &Dataset, widen: fn(T) -> f64) -> Result<Vec<f64>> {
        Ok(dataset.read_array::<T>().map_err(unreadable)?.iter().map(|&value| widen(value)).collect())
    }
    match *dataset.dtype() {
        Datatype::FloatingPoint { size: 8, .. } => read::<f64>(dataset, f64::from),
        Datatype::FloatingPoint { size: 4, .. } => read::<f32>(dataset, f64::from),
        Datatype::FixedPoint { size: 8, signed: true, .. } => read::<i64>(dataset, |value| value as f64),
        Datatype::FixedPoint { size: 8, signed: false, .. } => read::<u64>(dataset, |value| value as f64),
        Datatype::FixedPoint { size: 4, signed: true, .. } => read::<i32>(dataset, f64::from),
        Datatype::FixedPoint { size: 4, signed: false, .. } => read::<u32>(dataset, f64::from),
        Datatype::FixedPoint { size: 2, signed: true, .. } => read::<i16>(dataset, f64::from),
        Datatype::FixedPoint { size: 2, signed: false, .. } => read::<u16>(dataset, f64::from),
        Datatype::FixedPoint { size: 1, signed: true, .. } => read::<i8>(dataset, f64::from),
        Datatype::FixedPoint { size: 1, signed: false, .. } => read::<u8>(dataset, f64::from),
        _ => Err(damaged(format_args!("{} does not hold numbers", dataset.name()))),
    }
}

/// One lineage for each feature, or none at all.
fn lineages(file: &Hdf5File, features: usize) -> Result<Vec<String>> {
    let mut found = ["taxonomy", "Taxonomy", "Taxon"].into_iter();
    let Some(dataset) = found.find_map(|name| file.dataset(&format!("observation/metadata/{name}")).ok()) else {
        return Ok(Vec::new());
    };
    if dataset.shape().first() != Some(&(features as u64)) {
        return Err(damaged("its taxonomy does not fit its ids"));
    }
    limits::IDS.check(dataset.num_elements().map_err(damaged)? / 16)?;
    let ranks = strings(&dataset)?;
    let joined = ranks.chunks((ranks.len() / features).max(1)).map(|ranks| {
        let mut lineage = Lineage::default();
        ranks.iter().for_each(|rank| lineage.push("", rank.trim()));
        lineage.text
    });
    Ok(joined.collect())
}
