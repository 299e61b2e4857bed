//! Any bytes are refused, or give a table of positive values; they never stop the metadata reader either.
#![no_main]

use phylopost::{FeatureTable, Metadata};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(table) = FeatureTable::from_bytes(bytes) {
        assert!(table.entries().all(|(_, _, value)| value > 0.0 && value.is_finite()));
        assert_eq!(table.transposed().transposed(), table);
    }
    let _ = Metadata::from_bytes(bytes);
});
