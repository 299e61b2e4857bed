//! The TREES block of a NEXUS file.

use std::{borrow::Cow, collections::HashSet};

use super::newick::Scanner;
use crate::{
    data::{Tree, ids::IdMap, limits},
    error::{Result, invalid},
};

const PUNCTUATION: &[u8] = b",;=[";

pub(super) fn parse(text: &str) -> Result<Tree> {
    let mut scanner = Scanner::new(text);
    // #NEXUS
    word(&mut scanner)?;
    let mut names: IdMap<Cow<'_, str>, Cow<'_, str>> = IdMap::default();
    let (mut is_in_trees, mut tree, mut taxa) = (false, None, Vec::new());
    while scanner.peek()?.is_some() {
        match word(&mut scanner)?.to_ascii_lowercase().as_str() {
            "begin" => is_in_trees = word(&mut scanner)?.eq_ignore_ascii_case("trees"),
            "taxlabels" => {
                while scanner.peek()?.is_some_and(|next| !PUNCTUATION.contains(&next)) {
                    taxa.push(word(&mut scanner)?);
                    limits::IDS.check(taxa.len())?;
                }
            }
            "translate" if is_in_trees => loop {
                let (token, name) = (word(&mut scanner)?, word(&mut scanner)?);
                if name.is_empty() != token.is_empty() || names.insert(token, name).is_some() {
                    return Err(scanner.fault("each entry of TRANSLATE needs a number of its own and a name"));
                }
                limits::IDS.check(names.len())?;
                if !scanner.eat(b',')? {
                    if scanner.peek()? != Some(b';') {
                        return Err(scanner.expected("a comma or ; (put a name that holds a space in 'quotes')"));
                    }
                    break;
                }
            },
            "tree" | "utree" if is_in_trees => {
                if tree.is_some() {
                    return Err(scanner.fault("a second tree begins; give a file with one tree, such as the consensus"));
                }
                skip_past(&mut scanner, b'=')?;
                // A label that is no taxon's name may be its place in the TAXA block.
                let known: HashSet<&Cow<'_, str>> = taxa.iter().collect();
                let numbered = |label: &Cow<'_, str>| {
                    taxa.get(label.parse::<usize>().ok()?.checked_sub(1)?).filter(|_| !known.contains(label))
                };
                tree = Some(
                    scanner.tree(|label| names.get(&label).or_else(|| numbered(&label)).cloned().unwrap_or(label))?,
                );
                continue;
            }
            _ => {}
        }
        skip_past(&mut scanner, b';')?;
    }
    tree.ok_or_else(|| {
        invalid!("the NEXUS file has no TREE in a TREES block; it may be truncated or hold only sequences")
    })
}

fn word<'a>(scanner: &mut Scanner<'a>) -> Result<Cow<'a, str>> {
    scanner.word(|byte| byte.is_ascii_whitespace() || PUNCTUATION.contains(&byte))
}

fn skip_past(scanner: &mut Scanner<'_>, symbol: u8) -> Result<()> {
    while !scanner.eat(symbol)? {
        match scanner.peek()? {
            None => return Err(scanner.expected(&char::from(symbol).to_string())),
            Some(other) if PUNCTUATION.contains(&other) => drop(scanner.eat(other)?),
            Some(_) => drop(word(scanner)?),
        }
    }
    Ok(())
}
