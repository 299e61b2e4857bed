//! From a file to its content: archives are unpacked, and the format is told from the first bytes.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::{
    sheet::Sheet,
    stream::{Stream, damaged, hold, read_failure},
    workbook,
};
use crate::{
    data::limits,
    error::{Error, Result, quoted, refuse, some_of},
};

/// How much of a file decides its format.
const HEAD_BYTES: u64 = 4096;

/// Formats that users may bring by mistake, by their first bytes.
const UNREADABLE: [(&[u8], &str); 7] = [
    (b"BZh91AY", "compressed with bzip2; decompress it, or use gzip"),
    (b"\xFD7zXZ", "compressed with xz; decompress it, or use gzip"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd; decompress it, or use gzip"),
    (b"\xD0\xCF\x11\xE0", "an old or encrypted Excel workbook; save it as xlsx or CSV"),
    (b"X\n\0\0", "an R object; save it from R with write.csv or ape::write.tree"),
    (b"RDX", "an R workspace; save the object from R with write.csv or ape::write.tree"),
    (b"version https://git-lfs", "a Git LFS pointer; fetch the file itself with git lfs pull"),
];

/// What is left of a file after unpacking. Text is UTF-8, if it is valid.
pub(super) enum Content<'a> {
    Hdf5(Stream<'a>),
    Json(Stream<'a>),
    Newick(Stream<'a>),
    Nexus(Stream<'a>),
    Delimited(Stream<'a>),
    Workbook(Vec<u8>),
}

impl<'a> Content<'a> {
    pub fn description(&self) -> &'static str {
        match self {
            Self::Hdf5(_) => "a BIOM 2 (HDF5) table",
            Self::Json(_) => "a BIOM 1 (JSON) table",
            Self::Newick(_) => "a Newick tree",
            Self::Nexus(_) => "a NEXUS tree",
            Self::Delimited(_) => "delimited text",
            Self::Workbook(_) => "an xlsx workbook",
        }
    }

    /// The rows and columns of text or a workbook. `wanted` is what the caller expects, for the message.
    pub fn into_sheet(self, wanted: &str, name: Option<&str>) -> Result<Sheet<'a>> {
        match self {
            Self::Delimited(_) if let Some(name) = name => {
                refuse!("this is no workbook, so it has no sheet {}", quoted(name))
            }
            Self::Delimited(text) => Sheet::open(text),
            Self::Workbook(bytes) => workbook::sheet(&bytes, name),
            other => refuse!("this looks like {}, not {wanted}", other.description()),
        }
    }
}

pub(super) fn read_file<T>(path: &Path, parse: impl FnOnce(Content<'_>) -> Result<T>) -> Result<T> {
    let file = File::open(path).map_err(|error| Error::Io { path: path.to_owned(), error })?;
    unpack(Box::new(file), 0, parse).map_err(|error| error.in_file(path))
}

pub(super) fn read_bytes<T>(bytes: &[u8], parse: impl FnOnce(Content<'_>) -> Result<T>) -> Result<T> {
    unpack(Box::new(bytes), 0, parse)
}

fn unpack<T>(stream: Stream<'_>, layers: usize, parse: impl FnOnce(Content<'_>) -> Result<T>) -> Result<T> {
    limits::ARCHIVE_LAYERS.check(layers)?;
    let (head, stream) = peek(stream)?;
    if head.starts_with(b"\x1F\x8B") {
        return unpack(Box::new(MultiGzDecoder::new(stream)), layers + 1, parse);
    }
    if head.starts_with(b"\x89HDF") {
        return parse(Content::Hdf5(stream));
    }
    if head.starts_with(b"PK\x03\x04") {
        let bytes = hold(stream)?;
        let mut archive = ZipArchive::new(Cursor::new(&bytes)).map_err(damaged)?;
        let names = archive.file_names().map(|name| name.map(String::from));
        let names = names.collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        if names.iter().any(|name| name == "xl/workbook.xml") {
            // Measured, since the sizes that an archive declares may be false.
            let mut size = 0;
            for index in 0..archive.len() {
                let mut part = archive.by_index(index).map_err(damaged)?.take(limits::HELD_BYTES.most + 1);
                size += io::copy(&mut part, &mut io::sink()).map_err(read_failure)?;
                limits::HELD_BYTES.check(size)?;
            }
            return parse(Content::Workbook(bytes));
        }
        let member = archive.by_name(payload(&names)?).map_err(damaged)?;
        return unpack(Box::new(member), layers + 1, parse);
    }
    if let Some((_, what)) = UNREADABLE.iter().find(|(magic, _)| head.starts_with(magic) && !is_word(magic, &head)) {
        refuse!("the file is {what}");
    }
    parse(classify_text(stream)?)
}

/// Whether a magic number of plain letters is only the start of a heading, such as a sample called RDX1.
fn is_word(magic: &[u8], head: &[u8]) -> bool {
    magic.iter().all(u8::is_ascii_alphanumeric) && str::from_utf8(head).is_ok_and(|text| !text.contains('\0'))
}

fn classify_text(bytes: Stream<'_>) -> Result<Content<'_>> {
    let (head, text) =
        peek(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))?;
    let start = head.trim_ascii_start();
    if start.iter().take_while(|byte| !b"\r\n".contains(byte)).any(|&byte| byte == 0) {
        refuse!("the file is binary, or UTF-16 text without a byte-order mark; save it as UTF-8 text");
    }
    Ok(match start {
        [] if head.len() < HEAD_BYTES as usize => refuse!("the file is empty"),
        [b'{', ..] => Content::Json(text),
        [b'(' | b'[', ..] => Content::Newick(text),
        _ if start.get(..6).is_some_and(|word| word.eq_ignore_ascii_case(b"#NEXUS")) => Content::Nexus(text),
        _ => Content::Delimited(text),
    })
}

/// The member of a zip archive that holds the data: what a QIIME 2 artifact has in `UUID/data/`, or the only file.
fn payload(names: &[String]) -> Result<&str> {
    let files = names.iter().map(String::as_str).filter(|name| !name.ends_with('/') && !name.starts_with("__MACOSX/"));
    let is_artifact = files.clone().any(|name| name.split('/').skip(1).eq(["metadata.yaml"]));
    let data: Vec<&str> = files.filter(|name| !is_artifact || name.split('/').nth(1) == Some("data")).collect();
    match data[..] {
        [only] if !only.ends_with(".fasta") => Ok(only),
        _ => refuse!("the archive holds {}, not one table, tree or taxonomy", some_of(&data, 3)),
    }
}

/// The first bytes of a stream, and the whole stream again.
fn peek(mut stream: Stream<'_>) -> Result<(Vec<u8>, Stream<'_>)> {
    let mut head = Vec::new();
    stream.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(read_failure)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}
