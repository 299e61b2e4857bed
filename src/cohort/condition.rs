//! What a sample must have in a column to be kept.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

/// How a sample's value must stand to the one in a condition. See [`Model::only_where`](crate::Model::only_where).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// Any other value, of text or number.
    Not,
    /// A smaller number.
    Below,
    /// No larger a number.
    AtMost,
    /// A larger number.
    Above,
    /// No smaller a number.
    AtLeast,
}

impl Relation {
    pub(crate) const ALL: [Self; 5] = [Self::Not, Self::AtMost, Self::AtLeast, Self::Below, Self::Above];

    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Not => "!=",
            Self::Below => "<",
            Self::AtMost => "<=",
            Self::Above => ">",
            Self::AtLeast => ">=",
        }
    }

    pub(super) fn holds(self, own: f64, given: f64) -> bool {
        match self {
            Self::Not => own != given,
            Self::Below => own < given,
            Self::AtMost => own <= given,
            Self::Above => own > given,
            Self::AtLeast => own >= given,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Condition {
    pub column: String,
    pub relation: Relation,
    pub value: String,
}

impl Display for Condition {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{} {} {}", self.column, self.relation.symbol(), self.value)
    }
}
