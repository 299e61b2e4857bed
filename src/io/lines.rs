//! Lines of text from a stream, whichever way they end.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};

use super::stream::{Stream, out_of_memory, read_failure};
use crate::{data::limits, error::Result};

/// Large enough for the decompressor to run at full speed, and small enough to stay in the cache.
const BUFFER_BYTES: usize = 256 << 10;

/// A line without its ending.
#[derive(Debug, Default)]
pub(super) struct Line {
    /// Counted from 1.
    pub number: u64,
    pub bytes: Vec<u8>,
    /// Whether the file ended in it, and may have been cut short.
    pub lacks_ending: bool,
}

impl Line {
    pub fn is_comment(&self) -> bool {
        matches!(self.bytes.trim_ascii_start(), [b'#', ..] | [b'"', b'#', ..]) && !self.bytes.starts_with(b"\t")
    }

    /// Whether the line holds only separators, as a spreadsheet's empty row does.
    pub fn is_blank(&self) -> bool {
        self.bytes.iter().all(|byte| b" \t,;\"\x1A".contains(byte))
    }

    fn remove_margin(&mut self, margin: &[u8]) {
        if self.bytes.starts_with(margin) {
            self.bytes.drain(..margin.len());
        }
    }
}

pub(super) struct Lines<'a> {
    reader: BufReader<Stream<'a>>,
    returned: VecDeque<Line>,
    count: u64,
    bytes_read: u64,
    after_carriage_return: bool,
    /// What is taken off the start of each line.
    margin: Vec<u8>,
}

impl<'a> Lines<'a> {
    pub fn new(stream: Stream<'a>) -> Self {
        let reader = BufReader::with_capacity(BUFFER_BYTES, stream);
        Self {
            reader,
            returned: VecDeque::new(),
            count: 0,
            bytes_read: 0,
            after_carriage_return: false,
            margin: Vec::new(),
        }
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// Makes these lines the next to be read.
    pub fn put_back(&mut self, lines: impl DoubleEndedIterator<Item = Line>) {
        lines.rev().for_each(|line| self.returned.push_front(line));
    }

    /// Takes `margin` off the lines that start with it, from those put back onwards.
    pub fn set_margin(&mut self, margin: Vec<u8>) {
        self.returned.iter_mut().for_each(|line| line.remove_margin(&margin));
        self.margin = margin;
    }

    /// Fills `line` with the next line, and says whether there was one.
    pub fn read(&mut self, line: &mut Line) -> Result<bool> {
        if let Some(returned) = self.returned.pop_front() {
            *line = returned;
            return Ok(true);
        }
        self.count += 1;
        limits::LINES.check(self.count)?;
        line.number = self.count;
        let is_line = self.read_bytes(line)?;
        line.remove_margin(&self.margin);
        Ok(is_line)
    }

    fn read_bytes(&mut self, line: &mut Line) -> Result<bool> {
        line.bytes.clear();
        line.lacks_ending = false;
        loop {
            let buffer = self.reader.fill_buf().map_err(read_failure)?;
            if buffer.is_empty() {
                line.lacks_ending = true;
                return Ok(!line.bytes.is_empty());
            }
            if std::mem::take(&mut self.after_carriage_return) && buffer[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let piece = &buffer[..end.unwrap_or(buffer.len())];
            limits::LINE_BYTES.check(line.bytes.len() + piece.len())?;
            line.bytes.try_reserve(piece.len()).map_err(out_of_memory)?;
            line.bytes.extend_from_slice(piece);
            self.after_carriage_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = piece.len() + usize::from(end.is_some());
            self.reader.consume(used);
            self.bytes_read += used as u64;
            limits::STREAMED_BYTES.check(self.bytes_read)?;
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
