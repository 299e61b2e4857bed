//! What the test modules share.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

/// Names what a test cannot do here, or fails if `CI` is set.
pub fn skip(missing: impl std::fmt::Display) {
    assert!(std::env::var_os("CI").is_none(), "CI needs {missing}");
    // Not `eprintln!`, whose output a passing test would swallow.
    let test = std::thread::current();
    let _ = writeln!(std::io::stderr(), "skipped {}: it needs {missing}", test.name().unwrap_or("a test"));
}

/// A path under `../shared`, unless the test has to be skipped.
pub fn shared(path: &str) -> Option<PathBuf> {
    let full = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    if !full.exists() {
        skip(format_args!("../shared/{path}"));
        return None;
    }
    Some(full)
}

/// Whether there is a GPU adapter. Without one the test has to be skipped.
pub fn has_adapter() -> bool {
    let found = !phylopost::adapters().is_empty();
    if !found {
        skip("a GPU adapter, such as Mesa's lavapipe");
    }
    found
}
