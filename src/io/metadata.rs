//! Sample metadata, QIIME's mapping files among it.

use super::{
    headings::Heading,
    lines::Line,
    sheet::{RowIds, Sheet},
};
use crate::{
    data::{Cells, Column, Metadata, Strings, cleaned, ids::first_duplicate, is_missing, limits},
    error::{Result, quoted, refuse},
};

/// The headings by which QIIME 2 knows its ids. It pads the short rows of such a file.
const QIIME_IDS: [&str; 7] = ["id", "sampleid", "sample id", "sample-id", "#sampleid", "#sample id", "sample_name"];
const INSDC_MISSING: [&str; 5] = ["not applicable", "missing", "not collected", "not provided", "restricted access"];

pub(super) fn is_types_row(line: &Line) -> bool {
    is_directive(line, b"#q2:types")
}

fn is_directive(line: &Line, name: &[u8]) -> bool {
    line.is_comment() && line.bytes.iter().skip_while(|&&byte| byte != b'#').take(name.len()).eq(name)
}

pub(super) fn read(mut sheet: Sheet<'_>) -> Result<Metadata> {
    limits::METADATA_COLUMNS.check(sheet.header.len())?;
    if sheet.is_workbook && sheet.was_one_short {
        refuse!(
            "row {}: there is one column more than there are headings; give each column a heading",
            sheet.header_line
        );
    }
    let mut columns = vec![Strings::default(); sheet.header.len()];
    let (mut types, mut schemes, mut lines, mut line) = (Vec::new(), Vec::new(), Vec::new(), Line::default());
    sheet.pads_rows = sheet.delimiter == b'\t' && QIIME_IDS.iter().any(|id| id.eq_ignore_ascii_case(&sheet.header[0]));
    while sheet.read_held_row(&mut line)? {
        let directive = || sheet.cells(&line).take(columns.len()).map(String::from).collect();
        if is_types_row(&line) {
            types = directive();
        } else if is_directive(&line, b"#q2:missing") {
            schemes = directive();
        } else if !line.is_comment() {
            columns.iter_mut().zip(sheet.full_row(&line)?).for_each(|(column, cell)| column.push(&cell));
            lines.push(line.number);
            // A cell costs eight bytes beside its text, however short it is.
            limits::HELD_BYTES.check(8 * lines.len() * columns.len())?;
        }
    }

    let id_column = id_column(&sheet.headings(), &columns[0]);
    let mut ids = RowIds::default();
    columns[id_column].iter().zip(lines).try_for_each(|(id, line)| ids.push(id, line))?;
    let mut metadata = Metadata::new(ids.finish()?)?;
    for (index, (name, cells)) in sheet.header.into_iter().zip(columns).enumerate() {
        if index == id_column || name.is_empty() {
            continue;
        }
        let [kind, scheme] =
            [&types, &schemes].map(|row: &Vec<String>| row.get(index).filter(|_| index > 0).map_or("", String::as_str));
        let is_missing: fn(&str) -> bool = match &*scheme.to_lowercase() {
            "" => is_missing,
            "blank" | "no-missing" => str::is_empty,
            "insdc:missing" => |cell| INSDC_MISSING.contains(&cell),
            _ => refuse!(
                "#q2:missing gives column {} {}; write blank, no-missing or INSDC:missing",
                quoted(&name),
                quoted(scheme)
            ),
        };
        let Some(cells) = typed(cleaned(cells.iter(), is_missing), kind) else {
            refuse!("#q2:types calls column {} {}; write categorical or numeric", quoted(&name), quoted(kind))
        };
        metadata = metadata.with_column(Column { name, cells })?;
    }
    Ok(metadata)
}

/// Beside QIIME 2's kinds there is `ordered` with a JSON list of the levels, by which R and pandas hand theirs over.
fn typed(cells: Strings, kind: &str) -> Option<Cells> {
    Some(match &*kind.to_lowercase() {
        "" => Cells::Text(cells),
        "numeric" => Cells::Numeric(cells),
        "categorical" => Cells::Categorical(cells, Vec::new()),
        _ => {
            let levels: Vec<String> = serde_json::from_str(kind.strip_prefix("ordered")?).ok()?;
            Cells::Ordered(cells, cleaned(levels, str::is_empty).iter().map(str::to_owned).collect())
        }
    })
}

/// The first column, unless it cannot be the ids and another is headed as if it were.
fn id_column(headings: &[Heading], first: &Strings) -> usize {
    let is_numbers = || first.iter().all(|cell| is_missing(cell) || crate::data::numbers::finite(cell).is_some());
    if headings[0].is_id() || !is_numbers() && first_duplicate(first.iter()).is_none() {
        return 0;
    }
    let headed = |wanted: Heading| headings.iter().position(|&heading| heading == wanted);
    headed(Heading::SampleId).or_else(|| headed(Heading::Id).filter(|_| headings[0] != Heading::Blank)).unwrap_or(0)
}
