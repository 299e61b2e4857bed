//! The library's messages name a setting by its path in Rust. Here that becomes its flag.

/// Types whose fields or methods are flags of the same name.
const SETTINGS: [&str; 8] =
    ["Options", "Post", "Nulls", "NullCheck", "PowerCheck", "SizeCheck", "Simulation", "SyntheticCommunity"];
/// Types that are one flag, whose variants are its values.
const CHOICES: [&str; 3] = ["Device", "Metric", "Neighbours"];

/// The `message` with `--min-depth` for `Options::min_depth`, and `--device cpu` for `Device::Cpu`.
pub(crate) fn with_flags(message: &str) -> String {
    let is_in_path = |character: char| character.is_ascii_alphanumeric() || "_:".contains(character);
    let respell = |piece: &str| {
        let path = piece.trim_end_matches(|character| !is_in_path(character));
        flag(path).map_or_else(|| piece.to_owned(), |flag| flag + &piece[path.len()..])
    };
    message.split_inclusive(' ').map(respell).collect()
}

fn flag(path: &str) -> Option<String> {
    match path.split_once("::")? {
        ("Model", "only") => Some("--where".to_owned()),
        ("Model", name) => Some(format!("--{}", kebab(name))),
        ("Community", method) => Some(format!("--{}", method.strip_prefix("with_")?)),
        (owner, name) if SETTINGS.contains(&owner) => Some(format!("--{}", kebab(name))),
        (owner, name) if CHOICES.contains(&owner) => Some(format!("--{} {}", kebab(owner), kebab(name))),
        _ => None,
    }
}

fn kebab(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !words.is_empty() {
            words.push('-');
        }
        words.push(if letter == '_' { '-' } else { letter.to_ascii_lowercase() });
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_become_flags_and_quoted_text_stays() {
        assert_eq!(
            with_flags(
                r#"Metric::WeightedUnifrac needs Post::tree; see Model::only, "Options::c" or Options::min_depth"#
            ),
            r#"--metric weighted-unifrac needs --tree; see --where, "Options::c" or --min-depth"#
        );
    }
}
