//! What a formula can ask of one column.

use super::curve::Curve;
use crate::numeric::standardised;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Variable {
    pub column: String,
    pub coding: Coding,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Coding {
    /// Numbers or levels, as the column holds them.
    AsIs,
    Factor {
        reference: Option<String>,
    },
    /// The `levels` may be left to the column.
    Ordered {
        levels: Vec<String>,
    },
    /// The `functions` go from the inside out.
    Numbers {
        functions: Vec<Function>,
        curve: Option<Curve>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Log,
    Log2,
    Log10,
    Log1p,
    Sqrt,
    Scale,
    Power(f64),
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Log, Self::Log2, Self::Log10, Self::Log1p, Self::Sqrt, Self::Scale]
            .into_iter()
            .find(|function| function.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Log2 => "log2",
            Self::Log10 => "log10",
            Self::Log1p => "log1p",
            Self::Sqrt => "sqrt",
            Self::Scale => "scale",
            Self::Power(_) => "I",
        }
    }

    /// As it is written with this `argument`.
    pub fn around(self, argument: &str) -> String {
        match self {
            Self::Power(exponent) => format!("I({argument}^{exponent})"),
            _ => format!("{}({argument})", self.name()),
        }
    }

    pub fn apply(self, values: &[f64]) -> Vec<f64> {
        let each = |function: &dyn Fn(f64) -> f64| values.iter().copied().map(function).collect();
        match self {
            Self::Log => each(&f64::ln),
            Self::Log2 => each(&f64::log2),
            Self::Log10 => each(&f64::log10),
            Self::Log1p => each(&f64::ln_1p),
            Self::Sqrt => each(&f64::sqrt),
            Self::Power(exponent) => each(&|value| value.powf(exponent)),
            Self::Scale => {
                let to_sample_sd = (1.0 - (values.len() as f64).recip()).sqrt();
                let scores = standardised(values.to_vec()).unwrap_or_else(|| vec![0.0; values.len()]);
                scores.into_iter().map(|score| score * to_sample_sd).collect()
            }
        }
    }
}
