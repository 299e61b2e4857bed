//! The right-hand side of an R formula.
//!
//! ```text
//! sum         = product ("+" product)*
//! product     = interaction ("*" interaction)*
//! interaction = atom (":" atom)*
//! atom        = "(" sum ")" | "(" anything "|" grouping ")" | "1" | variable
//! grouping    = name (("/" | ":") name)*
//! variable    = name | "I(" variable "^" number ")" | function "(" variable ("," [name "="] values)* ")"
//! values      = name | "c(" name ("," name)* ")"
//! ```

use super::{
    coding::{Coding, Function, Variable},
    curve::Curve,
    words::{QUOTES, Words},
};
use crate::{
    data::{limits, numbers::finite},
    error::{Result, quoted, refuse},
};

const FUNCTIONS: &str = "factor, relevel, ordered, ns, poly, I, scale, log, log2, log10, log1p and sqrt";

/// A product of variables, as their ascending positions in [`Formula::variables`].
pub(super) type Term = Vec<usize>;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Formula {
    pub variables: Vec<Variable>,
    /// Distinct terms: main effects first, then interactions of two, and so on, as R orders them.
    pub terms: Vec<Term>,
    /// For each `(1 | …)`, the columns whose values together make one group.
    pub groupings: Vec<Vec<String>>,
}

impl Formula {
    /// An empty text is the model without covariates.
    pub fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser { words: Words::new(text), formula: Self::default() };
        let terms = parser.whole()?;
        parser.formula.add_terms(terms).map(|()| parser.formula)
    }

    /// Adds all the terms that lie within the interaction of these `variables`.
    pub fn add_margins(&mut self, variables: &[Variable]) -> Result<()> {
        let mut terms = vec![Term::new()];
        for variable in variables {
            terms.extend(cross(&terms, &[vec![self.position_of(variable.clone())?]])?);
        }
        terms.pop();
        self.add_terms(terms)
    }

    fn add_terms(&mut self, terms: Vec<Term>) -> Result<()> {
        self.terms = union(std::mem::take(&mut self.terms), terms.into_iter().filter(|term| !term.is_empty()))?;
        self.terms.sort_by_key(Vec::len);
        Ok(())
    }

    fn position_of(&mut self, variable: Variable) -> Result<usize> {
        let position = self.variables.iter().position(|known| *known == variable).unwrap_or_else(|| {
            self.variables.push(variable);
            self.variables.len() - 1
        });
        limits::FORMULA_TERMS.check(self.variables.len()).map(|()| position)
    }
}

struct Parser<'a> {
    words: Words<'a>,
    formula: Formula,
}

impl Parser<'_> {
    fn whole(&mut self) -> Result<Vec<Term>> {
        self.words.eat('~');
        let terms = if self.words.next().is_none() { Vec::new() } else { self.sum(0)? };
        match self.words.next() {
            None => Ok(terms),
            Some('~') => refuse!("give only what follows the ~; the outcome is named separately"),
            Some(_) => self.words.expected("+, * or :"),
        }
    }

    fn sum(&mut self, depth: usize) -> Result<Vec<Term>> {
        let mut terms = self.product(depth)?;
        while self.words.eat('+') {
            terms = union(terms, self.product(depth)?)?;
        }
        Ok(terms)
    }

    fn product(&mut self, depth: usize) -> Result<Vec<Term>> {
        let mut terms = self.interaction(depth)?;
        while self.words.eat('*') {
            let right = self.interaction(depth)?;
            let crossed = cross(&terms, &right)?;
            terms = union(union(terms, right)?, crossed)?;
        }
        Ok(terms)
    }

    fn interaction(&mut self, depth: usize) -> Result<Vec<Term>> {
        let mut terms = self.atom(depth)?;
        while self.words.eat(':') {
            terms = cross(&terms, &self.atom(depth)?)?;
        }
        Ok(terms)
    }

    fn atom(&mut self, depth: usize) -> Result<Vec<Term>> {
        limits::FORMULA_DEPTH.check(depth)?;
        if self.words.eat('(') {
            let terms = if self.words.skip_to_bar() { self.grouping()? } else { self.sum(depth + 1)? };
            return self.words.close().map(|()| terms);
        }
        let is_quoted = self.words.next().is_some_and(|first| QUOTES.contains(&first));
        let variable = self.variable(depth, &[])?;
        if !is_quoted && variable.coding == Coding::AsIs && variable.column == "1" {
            return Ok(vec![Term::new()]);
        }
        Ok(vec![vec![self.formula.position_of(variable)?]])
    }

    /// What stood before the bar does not matter, since every group may have its own slopes. Nor do the groups within
    /// the outer one of `family/person`.
    fn grouping(&mut self) -> Result<Vec<Term>> {
        let mut columns = vec![self.words.name("a column name", &['/'])?.to_owned()];
        while self.words.eat(':') {
            columns.push(self.words.name("a column name", &['/'])?.to_owned());
        }
        while self.words.eat('/') {
            self.words.name("a column name", &['/'])?;
        }
        self.formula.groupings.push(columns);
        Ok(Vec::new())
    }

    /// A bare name also ends at any of the `stops`.
    fn variable(&mut self, depth: usize, stops: &[char]) -> Result<Variable> {
        limits::FORMULA_DEPTH.check(depth)?;
        let name = self.words.name("a column name", stops)?;
        if !self.words.eat('(') {
            return Ok(Variable { column: name.to_owned(), coding: Coding::AsIs });
        }
        let Variable { column, coding } = self.variable(depth + 1, if name == "I" { &['^'] } else { &[] })?;
        let coding = match (name, coding) {
            ("factor" | "as.factor" | "relevel", Coding::AsIs) => Coding::Factor { reference: self.reference()? },
            ("factor" | "as.factor" | "relevel", Coding::Factor { reference }) => {
                Coding::Factor { reference: self.reference()?.or(reference) }
            }
            ("ordered" | "as.ordered", Coding::AsIs) => Coding::Ordered { levels: self.words.arguments("levels")? },
            (_, Coding::AsIs) => self.of_numbers(name, Vec::new())?,
            (_, Coding::Numbers { functions, curve: None }) => self.of_numbers(name, functions)?,
            _ => refuse!("{name}() cannot be taken of that function"),
        };
        self.words.close().map(|()| Variable { column, coding })
    }

    /// The function with this `name`, around the inner `functions`.
    fn of_numbers(&mut self, name: &str, mut functions: Vec<Function>) -> Result<Coding> {
        let mut curve = None;
        match (name, Function::named(name)) {
            (_, Some(function)) => functions.push(function),
            ("ns", _) => curve = Some(Curve::NaturalSpline(self.width(name, "df")?)),
            ("poly", _) => curve = Some(Curve::Polynomial(self.width(name, "degree")?)),
            ("I", _) => {
                match self.words.eat('^').then(|| self.words.name("a power", &[])).transpose()?.and_then(finite) {
                    Some(exponent) => functions.push(Function::Power(exponent)),
                    None => refuse!("I() takes a power of a column, such as I(age^2)"),
                }
            }
            _ => refuse!(
                "{} is not one of {FUNCTIONS}; if the bracket is part of a column's name, put the name in `backticks`",
                quoted(name)
            ),
        }
        Ok(Coding::Numbers { functions, curve })
    }

    fn width(&mut self, function: &str, keyword: &str) -> Result<usize> {
        match &self.words.arguments(keyword)?[..] {
            [only] if let Ok(width @ 1..) = only.parse() => limits::CURVE_COLUMNS.check(width).map(|()| width),
            _ => refuse!("{function}() takes a column and its {keyword}, as in {function}(age, 3)"),
        }
    }

    fn reference(&mut self) -> Result<Option<String>> {
        let mut levels = self.words.arguments("ref")?;
        if levels.len() > 1 {
            refuse!("a factor has one reference level");
        }
        Ok(levels.pop())
    }
}

fn union(mut terms: Vec<Term>, more: impl IntoIterator<Item = Term>) -> Result<Vec<Term>> {
    for term in more {
        if !terms.contains(&term) {
            terms.push(term);
            limits::FORMULA_TERMS.check(terms.len())?;
        }
    }
    Ok(terms)
}

fn cross(left: &[Term], right: &[Term]) -> Result<Vec<Term>> {
    limits::FORMULA_TERMS.check(left.len() * right.len())?;
    let products = left.iter().flat_map(|a| right.iter().map(move |b| [a.as_slice(), b].concat()));
    union(
        Vec::new(),
        products.map(|mut term| {
            term.sort_unstable();
            term.dedup();
            term
        }),
    )
}
