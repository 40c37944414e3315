//! A file as the host's end of a copy, which several threads read or write at once.

use std::fs::File;
use std::io;
use std::sync::Mutex;

use crate::driver::lock;

pub(in crate::transfer) struct FileEnd {
    file: File,
    /// The first error of any thread.
    error: Mutex<Option<io::Error>>,
}

impl FileEnd {
    pub fn new(file: File) -> Self {
        Self { file, error: Mutex::default() }
    }

    pub fn read(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_exact_at(&self.file, bytes, offset);
        #[cfg(not(unix))]
        return self.at(offset, |mut file| io::Read::read_exact(&mut file, bytes));
    }

    pub fn write(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::write_all_at(&self.file, bytes, offset);
        #[cfg(not(unix))]
        return self.at(offset, |mut file| io::Write::write_all(&mut file, bytes));
    }

    /// The threads share the file's position, so they take turns.
    #[cfg(not(unix))]
    fn at(&self, offset: u64, access: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        let _turn = lock(&self.error);
        io::Seek::seek(&mut &self.file, io::SeekFrom::Start(offset))?;
        access(&self.file)
    }

    pub(super) fn fail(&self, error: io::Error) {
        lock(&self.error).get_or_insert(error);
    }

    pub(super) fn has_failed(&self) -> bool {
        lock(&self.error).is_some()
    }

    pub fn take_error(&self) -> io::Result<()> {
        lock(&self.error).take().map_or(Ok(()), Err)
    }
}
