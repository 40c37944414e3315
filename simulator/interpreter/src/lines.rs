//! The source line that each line of PTX came from.

use std::collections::HashMap;

#[derive(Default)]
pub struct Lines {
    pub files: HashMap<u64, String>,
    /// In order, each line of PTX from which on a file's number and a line of it hold.
    starts: Vec<(usize, u64, u64)>,
}

impl Lines {
    /// A `line` of 0 is none.
    pub fn set(&mut self, from: usize, file: u64, line: u64) {
        self.starts.push((from, file, line));
    }

    /// Such as `sum.cu:7`.
    pub fn source(&self, ptx_line: u32) -> Option<String> {
        let before = self.starts.partition_point(|start| start.0 <= ptx_line as usize);
        let &(_, file, line) = self.starts[..before].last().filter(|start| start.2 != 0)?;
        Some(format!("{}:{line}", self.files.get(&file)?.rsplit(['/', '\\']).next()?))
    }

    /// The source line if there is one, and else the line of PTX.
    pub fn place(&self, ptx_line: u32) -> String {
        self.source(ptx_line).unwrap_or_else(|| format!("PTX line {ptx_line}"))
    }
}
