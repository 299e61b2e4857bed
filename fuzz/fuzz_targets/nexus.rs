//! Any bytes after `#NEXUS` are refused, or give a tree that Newick can hold.
#![no_main]

use phylopost::Tree;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(tree) = Tree::from_bytes(&[b"#NEXUS\n", bytes].concat()) {
        assert_eq!(Tree::from_newick(&tree.to_newick()).unwrap(), tree);
    }
});
