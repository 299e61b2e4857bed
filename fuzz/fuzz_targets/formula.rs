//! Any text is a formula or a wrong call.
#![no_main]

use phylopost::{Error, Model};

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(matches!(Model::new("y").covariates(text).check(), Ok(()) | Err(Error::Option(_))));
});
