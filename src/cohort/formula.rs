//! The right-hand side of an R formula.
//!
//! ```text
//! sum         = product ("+" product)*
//! product     = interaction ("*" interaction)*
//! interaction = atom (":" atom)*
//! atom        = "(" sum ")" | "1" | variable
//! variable    = name | function "(" variable ["," ["ref" "="] name] ")"
//! ```

use crate::{
    data::limits,
    error::{Error, Result, quoted, refuse},
};

const SYMBOLS: [char; 8] = ['+', '*', ':', '(', ')', ',', '=', '~'];
const QUOTES: [char; 3] = ['`', '"', '\''];

/// A product of variables, as their ascending positions in [`Formula::variables`].
pub(super) type Term = Vec<usize>;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Formula {
    pub variables: Vec<Variable>,
    /// Distinct terms: main effects first, then interactions of two, and so on, as R orders them.
    pub terms: Vec<Term>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Variable {
    pub column: String,
    pub coding: Coding,
}

#[derive(Debug, PartialEq)]
pub(super) enum Coding {
    /// Numbers or levels, as the column holds them.
    AsIs,
    Factor {
        reference: Option<String>,
    },
    Function(Function),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Log,
    Log2,
    Log10,
    Log1p,
    Sqrt,
}

impl Function {
    const ALL: [Self; 5] = [Self::Log, Self::Log2, Self::Log10, Self::Log1p, Self::Sqrt];

    pub fn name(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Log2 => "log2",
            Self::Log10 => "log10",
            Self::Log1p => "log1p",
            Self::Sqrt => "sqrt",
        }
    }

    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Log => value.ln(),
            Self::Log2 => value.log2(),
            Self::Log10 => value.log10(),
            Self::Log1p => value.ln_1p(),
            Self::Sqrt => value.sqrt(),
        }
    }
}

impl Formula {
    /// An empty text is the model without covariates.
    pub fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text.trim(), variables: Vec::new() };
        let mut terms =
            parser.whole().map_err(|error| Error::Option(format!("covariates {}: {error}", quoted(text))))?;
        terms.retain(|term| !term.is_empty());
        terms.sort_by_key(Vec::len);
        Ok(Self { variables: parser.variables, terms })
    }
}

struct Parser<'a> {
    rest: &'a str,
    variables: Vec<Variable>,
}

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Result<Vec<Term>> {
        self.eat('~');
        let terms = if self.rest.is_empty() { Vec::new() } else { self.sum(0)? };
        match self.rest.chars().next() {
            None => Ok(terms),
            Some('~') => refuse!("give only what follows the ~; the outcome is named separately"),
            Some(_) => self.expected("+, * or :"),
        }
    }

    fn sum(&mut self, depth: usize) -> Result<Vec<Term>> {
        let mut terms = self.product(depth)?;
        while self.eat('+') {
            terms = union(terms, self.product(depth)?)?;
        }
        Ok(terms)
    }

    fn product(&mut self, depth: usize) -> Result<Vec<Term>> {
        let mut terms = self.interaction(depth)?;
        while self.eat('*') {
            let right = self.interaction(depth)?;
            let crossed = cross(&terms, &right)?;
            terms = union(union(terms, right)?, crossed)?;
        }
        Ok(terms)
    }

    fn interaction(&mut self, depth: usize) -> Result<Vec<Term>> {
        let mut terms = self.atom(depth)?;
        while self.eat(':') {
            terms = cross(&terms, &self.atom(depth)?)?;
        }
        Ok(terms)
    }

    fn atom(&mut self, depth: usize) -> Result<Vec<Term>> {
        limits::FORMULA_DEPTH.check(depth)?;
        if self.eat('(') {
            let terms = self.sum(depth + 1)?;
            return if self.eat(')') { Ok(terms) } else { self.expected(")") };
        }
        let is_quoted = self.rest.starts_with(QUOTES);
        let variable = self.variable(depth)?;
        if !is_quoted && variable.coding == Coding::AsIs && variable.column == "1" {
            return Ok(vec![Term::new()]);
        }
        let position = self.variables.iter().position(|known| *known == variable).unwrap_or_else(|| {
            self.variables.push(variable);
            self.variables.len() - 1
        });
        limits::FORMULA_TERMS.check(self.variables.len())?;
        Ok(vec![vec![position]])
    }

    fn variable(&mut self, depth: usize) -> Result<Variable> {
        limits::FORMULA_DEPTH.check(depth)?;
        let name = self.name("a column name")?;
        if !self.eat('(') {
            return Ok(Variable { column: name.to_owned(), coding: Coding::AsIs });
        }
        let function = Function::ALL.into_iter().find(|function| function.name() == name);
        if function.is_none() && !matches!(name, "factor" | "as.factor" | "relevel") {
            refuse!(
                "{} is not one of factor, relevel, log, log2, log10, log1p and sqrt; if the bracket is part of a \
                 column's name, put the name in `backticks`",
                quoted(name)
            );
        }
        let inner = self.variable(depth + 1)?;
        let coding = match (function, inner.coding) {
            (Some(function), Coding::AsIs) => Coding::Function(function),
            (None, Coding::AsIs) => Coding::Factor { reference: self.reference()? },
            (None, Coding::Factor { reference }) => Coding::Factor { reference: self.reference()?.or(reference) },
            _ => refuse!("{name}() takes a column, not another function"),
        };
        if self.eat(')') { Ok(Variable { column: inner.column, coding }) } else { self.expected(")") }
    }

    fn reference(&mut self) -> Result<Option<String>> {
        if !self.eat(',') {
            return Ok(None);
        }
        let mut level = self.name("a level")?;
        if level == "ref" && self.eat('=') {
            level = self.name("a level")?;
        }
        Ok(Some(level.to_owned()))
    }

    /// A quoted name, or a bare one, which may hold spaces and hyphens since formulas here never subtract.
    fn name(&mut self, what: &str) -> Result<&'a str> {
        let (name, rest) = match self.rest.chars().next().filter(|first| QUOTES.contains(first)) {
            Some(quote) => match self.rest[1..].split_once(quote) {
                Some(parts) => parts,
                None => refuse!("the {quote} before {} is never closed", quoted(&self.rest[1..])),
            },
            None => {
                let (name, rest) = self.rest.split_at(self.rest.find(SYMBOLS).unwrap_or(self.rest.len()));
                (name.trim_end(), rest)
            }
        };
        if name.is_empty() {
            return self.expected(what);
        }
        self.rest = rest.trim_start();
        Ok(name)
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let place = if self.rest.is_empty() { "the end".to_owned() } else { quoted(self.rest) };
        refuse!("expected {what} at {place}; write a formula such as age + sex + factor(batch)")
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
