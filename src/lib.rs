//! POST, the phylogeny-guided association test for microbiome features.

mod data;
