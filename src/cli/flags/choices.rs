//! How the library's choices are spelt as the values of flags.

use clap::{ValueEnum, builder::PossibleValue};

use crate::{
    calibrate::Planting,
    engine::{Device, Route},
    io::FileKind,
    neighbours::{Metric, Neighbours},
    numeric::Adjustment,
    run::MatrixKind,
    simulate::{Design, EffectSize, Scenario},
    study::Values,
};

/// Gives each variant its value and its help. The match makes sure that none is left out.
macro_rules! choices {
    ($choice:ty: $($variant:ident = $value:literal, $help:literal;)*) => {
        impl ValueEnum for $choice {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($value).help($help),)*
                })
            }
        }
    };
}

choices! { Values:
    Counts = "counts", "Reads, whole or estimated";
    Proportions = "proportions", "Shares of each sample, or percentages";
}

choices! { Neighbours:
    Tree = "tree", "Its relatives in the tree or distance matrix";
    Coabundance = "coabundance", "Features whose abundance follows its own; needs no tree";
    Both = "both", "Each kind in turn, combined";
    Taxonomy = "taxonomy", "Its relatives by their lineages, in place of a tree";
}

choices! { Metric:
    Aitchison = "aitchison", "Euclidean on log ratios, as in the paper";
    BrayCurtis = "bray-curtis", "Bray-Curtis on proportions";
    WeightedUnifrac = "weighted-unifrac", "Weighted UniFrac on proportions, not normalised";
}

choices! { Adjustment:
    Bh = "bh", "Benjamini-Hochberg false discovery rate";
    Tsbh = "tsbh", "Two-stage Benjamini-Hochberg, as in the paper";
    By = "by", "Benjamini-Yekutieli false discovery rate, for any dependence";
    Holm = "holm", "Holm's family-wise error rate";
    Hochberg = "hochberg", "Hochberg's family-wise error rate";
    Hommel = "hommel", "Hommel's family-wise error rate";
    Bonferroni = "bonferroni", "Bonferroni's family-wise error rate";
    None = "none", "The p-values as they are";
}

choices! { Device:
    Auto = "auto", "A GPU where the speeds that `phylopost devices --benchmark` has measured favour it, otherwise the CPU";
    Cpu = "cpu", "The CPU";
    Gpu = "gpu", "Any adapter, even a software one, or an error";
}

choices! { Route:
    Auto = "auto", "The cheaper for each group of tests";
    Explicit = "explicit", "Build each n × n kernel from its local distances";
    Factored = "factored", "Apply F diag(r) F' without forming it";
}

choices! { MatrixKind:
    Distance = "distance", "The local distances A between samples";
    Gower = "gower", "The Gower-centred kernel, -½ H A² H";
}

choices! { FileKind:
    Table = "table", "Counts or proportions of features in samples";
    Tree = "tree", "A phylogeny";
    Metadata = "metadata", "Variables that describe the samples";
    Taxonomy = "taxonomy", "The lineage of each feature";
    Distances = "distances", "A square matrix of distances between features";
}

choices! { Design:
    A = "a", "Half the samples are cases, and their counts are multiplied by exp(β)";
    AResampled = "a-resampled", "As A, but the reads are drawn after the fold change, as in a sequencer";
    BContinuous = "b-continuous", "A normal outcome whose mean follows the causal counts";
    BBinary = "b-binary", "A binary outcome whose log odds follow the causal counts";
}

choices! { EffectSize:
    None = "none", "Every β is 0";
    Small = "small", "1 in design A; 0.2 for B's continuous outcome and 0.3 for its binary one";
    Large = "large", "2 in design A; 0.5 for B's continuous outcome and 1 for its binary one";
}

choices! { Scenario:
    Positive = "1", "Hubs of 7 to 10 relatives, with all effects positive";
    SignByHub = "2", "The same hubs, half of them positive and half negative";
    MixedSigns = "3", "The same hubs, with a random half of the features negative";
    SmallHubs = "4", "Hubs of 2 or 3 relatives, half of them negative";
    Scattered = "5", "Features at random, half of them negative";
}

choices! { Planting:
    Counts = "counts", "The causal features' reads are thinned by a null outcome; the effect is the log fold change over its range";
    Outcome = "outcome", "The outcome follows the causal features; the effect is in SDs of its noise for each SD of a feature";
}
