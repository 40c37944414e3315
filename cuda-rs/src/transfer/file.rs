//! Copies between a range of a file and a buffer.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;

use super::route::LARGE;
use super::staging::{self, Direction, FileEnd, Transfer};
use crate::error::{Error, Result};
use crate::memory::{DeviceBuffer, Memory, MemoryMut, Region, SliceMut, UninitBuffer};
use crate::stream::Stream;
use crate::tracking::Access;

/// A copy that is not staged moves this much at a time.
const STEP: usize = 1 << 20;

impl Stream {
    /// Fills `to` with the bytes of a file from `offset` on, and blocks until that has ended. It is
    /// [staged](crate::Context::set_copy_threads) as a large copy is: several threads read the file
    /// straight into pinned memory.
    ///
    /// ```
    /// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("weights.bin");
    /// stream.write_file(&stream.upload(&[1.0f32, 2.0, 3.0])?, &path, 0)?;
    /// let mut last_two = stream.zeros::<f32>(2)?;
    /// stream.read_file(&path, 4, &mut last_two)?;
    /// assert_eq!(stream.download(&last_two)?, [2.0, 3.0]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::File`], and as for [`copy`](Self::copy). A file that is too short leaves the buffer
    /// as it was. After an error half way, each byte is the old one or the file's.
    pub fn read_file(
        &self,
        path: impl AsRef<Path>,
        offset: u64,
        to: &mut impl MemoryMut,
    ) -> Result<()> {
        let path = path.as_ref();
        let mut to = to.as_slice_mut().cast::<u8>()?;
        let end = self.end_in_file(offset, to.len())?;
        let file = File::open(path).map_err(file_error(path))?;
        let metadata = file.metadata().map_err(file_error(path))?;
        if metadata.is_file() && metadata.len() < end {
            let reason = format!("it has {} bytes, and {offset}..{end} are wanted", metadata.len());
            return Err(file_error(path)(io::Error::new(io::ErrorKind::UnexpectedEof, reason)));
        }
        // A copy that ends early must leave a damaged buffer damaged.
        let part = Region { is_whole: false, ..to.0 };
        self.copy_file(path, file, offset, part, Direction::ToDevice)?;
        if to.0.is_whole { self.clear_failure(&mut to) } else { Ok(()) }
    }

    /// Writes the bytes of `from` to a file from `offset` on, and blocks until that has ended. The
    /// file is created if it does not exist, and its other bytes stay.
    ///
    /// # Errors
    ///
    /// The [failure](crate#failures) of `from`, which neither creates nor changes the file.
    /// [`Error::File`], and the other errors of [`copy`](Self::copy), after which some of the range
    /// may have been written.
    pub fn write_file(
        &self,
        from: &impl Memory,
        path: impl AsRef<Path>,
        offset: u64,
    ) -> Result<()> {
        let path = path.as_ref();
        let from = from.as_slice().cast::<u8>()?;
        self.end_in_file(offset, from.len())?;
        self.wait_for_conflicts(&[from.0.used(Access::Read)])?;
        self.outcome_of(from.0).report()?;
        let file = File::options().write(true).create(true).truncate(false).open(path);
        self.copy_file(path, file.map_err(file_error(path))?, offset, from.0, Direction::ToHost)
    }

    /// Checks all that needs no file, and returns where the range ends.
    fn end_in_file(&self, offset: u64, bytes: usize) -> Result<u64> {
        self.running("a copy from or to a file")?;
        let end = offset.checked_add(bytes as u64).filter(|&end| i64::try_from(end).is_ok());
        end.ok_or_else(|| Error::invalid(format!("no file has {bytes} bytes after {offset}")))
    }

    /// `region` counts bytes, and is borrowed as the direction needs.
    fn copy_file(
        &self,
        path: &Path,
        file: File,
        offset: u64,
        region: Region<'_>,
        direction: Direction,
    ) -> Result<()> {
        let file = Arc::new(FileEnd::new(file));
        let bytes = region.len;
        if bytes >= LARGE && !region.allocation.is_on_host() {
            let (used, leaving) = match direction {
                Direction::ToDevice => (region.overwritten(), None),
                Direction::ToHost => (region.used(Access::Read), Some(region)),
            };
            let whole = Transfer { host: offset, device: region.address, bytes, direction };
            let mut is_staged = false;
            // SAFETY: the region is borrowed. `submit_blocking` makes the context current, and
            // orders the stream.
            unsafe {
                self.submit_blocking(&[used], leaving, |stream| {
                    let result = staging::copy(stream, whole, Some(&file));
                    is_staged = result.is_some();
                    result.unwrap_or(Ok(()))
                })?;
            }
            if is_staged {
                return file.take_error().map_err(file_error(path));
            }
        }
        let mut buffer = vec![0; bytes.min(STEP)];
        for start in (0..bytes).step_by(STEP) {
            let host = &mut buffer[..STEP.min(bytes - start)];
            let at = offset + start as u64;
            let mut piece = SliceMut::<u8>::of(region.slice::<u8>(start..start + host.len())?);
            if direction == Direction::ToDevice {
                file.read(host, at).map_err(file_error(path))?;
                self.copy(host, &mut piece)?;
                // Or on a busy stream, all of the file would pile up in pinned memory.
                self.wait()?;
            } else {
                self.copy(&piece, host)?;
                file.write(host, at).map_err(file_error(path))?;
            }
        }
        Ok(())
    }
}

fn file_error(path: &Path) -> impl Fn(io::Error) -> Error {
    |error| Error::File { path: path.into(), error }
}

impl<T: Pod> UninitBuffer<T> {
    /// Fills it from a file, as [`Stream::read_file`] does.
    ///
    /// # Errors
    ///
    /// As for `Stream::read_file`.
    pub fn read_file(
        mut self,
        stream: &Stream,
        path: impl AsRef<Path>,
        offset: u64,
    ) -> Result<DeviceBuffer<T>> {
        stream.read_file(path, offset, &mut self.0)?;
        Ok(self.0)
    }
}
