//! Tables and metadata as spreadsheets and people save them.

use super::study::{Grid, SAMPLES, Study, count};
use super::zip;

/// Fractional counts and ages, so that the decimal mark matters in both files.
fn study() -> Study {
    Study::with(|study| {
        for sample in 0..SAMPLES {
            study.table.set(&format!("s{sample}"), |feature| 12.5 * count(feature, sample) as f64);
        }
    })
}

fn xlsx(grid: &Grid) -> Vec<u8> {
    workbook(&[("Data", grid, "")])
}

/// Each sheet has a name, and may have a range of merged cells.
fn workbook(sheets: &[(&str, &Grid, &str)]) -> Vec<u8> {
    let cell = |text: &String| match text.parse::<f64>() {
        Ok(number) => format!("<c><v>{number}</v></c>"),
        Err(_) if text.is_empty() => "<c/>".to_owned(),
        Err(_) => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let link = |id: usize, kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationship Id="r{id}" Type="{kind}" Target="{target}"/>"#)
    };
    let (mut parts, mut names, mut links) = (Vec::new(), String::new(), String::new());
    for (id, (name, grid, merged)) in (1..).zip(sheets) {
        let rows: String =
            grid.0.iter().map(|row| format!("<row>{}</row>", row.iter().map(cell).collect::<String>())).collect();
        let merged = if merged.is_empty() {
            String::new()
        } else {
            format!(r#"<mergeCells><mergeCell ref="{merged}"/></mergeCells>"#)
        };
        parts.push((
            format!("xl/worksheets/sheet{id}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData>{merged}</worksheet>"),
        ));
        names += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        links += &link(id, "worksheet", &format!("worksheets/sheet{id}.xml"));
    }
    parts.extend([
        (
            "_rels/.rels".into(),
            format!("<Relationships>{}</Relationships>", link(1, "officeDocument", "xl/workbook.xml")),
        ),
        ("xl/workbook.xml".into(), format!("<workbook><sheets>{names}</sheets></workbook>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
    ]);
    zip(&parts.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect::<Vec<_>>())
}

#[test]
fn sheets_are_chosen_by_name_and_a_merged_cell_stands_for_each_of_its_rows() {
    let mut study = study();
    study.metadata.0[1..].sort_by_key(|row| row[1].clone());
    let mut merged = study.metadata.clone();
    merged.0[2..13].iter_mut().for_each(|row| row[1].clear());
    let book = workbook(&[
        ("Notes", &study.table.transposed(), ""),
        ("Counts", &study.table, ""),
        ("Samples", &merged, "B2:B13"),
    ]);
    let (files, expected) = (study.files().write("metadata", &book), study.run("group", &[]));
    files.run("group", &["--sheet", "samples"]).matches(&expected);
    let files = files.write("table", &book);
    files.run("group", &["--sheet", "Counts", "--metadata-sheet", "Samples"]).matches(&expected);
    files.run("group", &["--sheet", "Reads"]).refuses(&["no sheet \"Reads\"", "\"Counts\""]);
}

fn quoted(grid: &Grid, delimiter: &str) -> String {
    grid.0.iter().map(|row| format!("\"{}\"\n", row.join(&format!("\"{delimiter}\"")))).collect()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(bytes).collect()
}

fn windows_1252(text: &str) -> Vec<u8> {
    text.chars().map(|character| character as u8).collect()
}

type Saver = fn(&Grid) -> Vec<u8>;

const SAVERS: [(&str, Saver); 24] = [
    ("CSV", |grid| grid.text(",").into()),
    ("quoted CSV", |grid| quoted(grid, ",").into()),
    ("semicolons and decimal commas", |grid| grid.text(";").replace('.', ",").into()),
    ("tabs and decimal commas", |grid| grid.text("\t").replace('.', ",").into()),
    ("quoted decimal commas", |grid| quoted(grid, ",").replace('.', ",").into()),
    ("BOM", |grid| format!("\u{FEFF}{}", quoted(grid, ",")).into()),
    ("UTF-16LE", |grid| utf16(&grid.text("\t").replace('\n', "\r\n"), u16::to_le_bytes)),
    ("UTF-16BE", |grid| utf16(&grid.text(","), u16::to_be_bytes)),
    ("CRLF", |grid| grid.text("\t").replace('\n', "\r\n").into()),
    ("CR", |grid| grid.text("\t").trim_end().replace('\n', "\r").into()),
    ("blank rows", |grid| grid.text(",").replace('\n', "\n\n,,,\n  \n").into()),
    ("a tab at the end", |grid| grid.text("\t").replace('\n', "\t\n").into()),
    ("a tab at the end of the rows", |grid| grid.text("\t").replace('\n', "\t\n").replacen("\t\n", "\n", 1).into()),
    ("a title", |grid| format!("Gut study, May 2021\n\n{}", grid.text("\t")).into()),
    ("a padded title", |grid| format!("sep=;\nGut study;;;\nExported:;May;;\n{}", grid.text(";")).into()),
    ("comments", |grid| format!("# one, two\n#{}", grid.text("\t").replacen('\n', "\n# a \"note\n", 1)).into()),
    ("a margin", |grid| format!("Gut study\n,,{}", grid.text(",").replace('\n', "\n,,")).into()),
    ("an accent as macOS stores it", |grid| grid.text("\t").replacen('ü', "u\u{308}", 1).into()),
    ("stray spaces", |grid| grid.text(" \t\u{A0}").replace('\n', " \n").into()),
    ("R's write.table", |grid| quoted(grid, " ").split_once(' ').unwrap().1.into()),
    ("R's write.csv", |grid| format!("\"\",{}", quoted(grid, ",").split_once(',').unwrap().1).into()),
    ("R's row numbers", |grid| {
        let numbered = grid.0.iter().enumerate().map(|(number, row)| format!("{number},{}\n", row.join(",")));
        numbered.collect::<String>()[1..].into()
    }),
    ("xlsx", xlsx),
    ("zip", |grid| zip(&[("export.csv", &grid.text(",")), ("__MACOSX/._export.csv", "")])),
];

#[test]
fn each_way_of_saving_gives_the_clean_results() {
    let study = study();
    let clean = study.usual().0;
    assert!(clean.status.success());
    for (name, save) in SAVERS {
        let saved = study.files().write("table", save(&study.table)).write("metadata", save(&study.metadata)).usual().0;
        assert!(saved.stdout == clean.stdout, "{name}: {}", String::from_utf8_lossy(&saved.stderr));
    }
}

#[test]
fn a_legacy_encoding_is_refused_where_it_touches_the_model() {
    let study = study();
    let files = study.files().write("metadata", windows_1252(&study.metadata.text("\t")));
    files.usual().refuses(&["\"site\"", "Windows-1252", "UTF-8"]);
    files.run("group", &["--covariates", "age"]).matches(&study.run("group", &["--covariates", "age"]));
}

#[test]
fn thousands_separators_are_never_read_as_decimal_marks() {
    for cell in ["1,204", "1.204", "1 204", "1,204.5", "1.204,5"] {
        Study::with(|study| study.table.0[3][3] = cell.into()).usual().refuses(&["line 4", cell, "thousands"]);
        let mut study = Study::with(|study| study.metadata.set("age", |sample| 30 * sample));
        study.metadata.0[3][2] = cell.into();
        study.usual().refuses(&["\"s2\"", cell, "thousands"]);
    }
}

#[test]
fn a_row_of_totals_is_not_a_feature() {
    let study = Study::with(|study| study.table.0.last_mut().unwrap()[0] = "Total".into());
    study.usual().refuses(&["\"Total\"", "remove"]);
}

#[test]
fn a_lost_heading_does_not_shift_the_columns() {
    Study::with(|study| drop(study.table.0[0].remove(3))).usual().refuses(&["table: line 2", "heading may be missing"]);
    let study = Study::with(|study| drop(study.metadata.0[0].pop()));
    study.run("group", &[]).refuses(&["metadata: line 2", "heading may be missing"]);
}
