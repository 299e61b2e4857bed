//! Any text is refused, or gives a tree that survives being written and read again.
#![no_main]

use phylopost::Tree;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(tree) = Tree::from_newick(text) {
        assert_eq!(Tree::from_newick(&tree.to_newick()).unwrap(), tree);
    }
});
