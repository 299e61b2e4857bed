//! What the test modules share.

use std::path::{Path, PathBuf};

/// A path under `../shared`. Without it the test is skipped, or fails if `CI` is set.
pub fn shared(path: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    if !path.exists() {
        assert!(std::env::var_os("CI").is_none(), "CI needs {}", path.display());
        eprintln!("skipped: {} is absent", path.display());
        return None;
    }
    Some(path)
}
