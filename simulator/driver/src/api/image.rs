//! The arguments that modules and libraries are loaded from: an image, and the JIT options.

use std::ffi::CStr;
use std::io::Read;

use cuda_sys::*;

use crate::ffi::{Text, TextOut, array};
use crate::module::CompileError;
use crate::{Result, ensure, fatbin};

pub fn read_file(path: Text) -> Result<Vec<u8>> {
    let mut image = Vec::new();
    let file = std::fs::File::open(path.path()?);
    let read = file.and_then(|file| file.take(1 << 30).read_to_end(&mut image));
    read.map(|_| image).map_err(|_| CUDA_ERROR_FILE_NOT_FOUND)
}

/// The bytes of an image, whose length the caller does not pass: all of a fatbin or of PTX, and
/// enough of a cubin to recognise it.
///
/// # Safety
///
/// `image` is null, a whole cubin or fatbin, or NUL-terminated.
pub unsafe fn extent<'a>(image: *const u8) -> Result<&'a [u8]> {
    ensure(!image.is_null())?;
    // SAFETY: both kinds of binary have a NUL in their headers, and a fatbin's tells its length.
    unsafe {
        let text = CStr::from_ptr(image.cast()).to_bytes();
        if !text.starts_with(&fatbin::MAGIC) {
            return Ok(text);
        }
        array(image, fatbin::length(array(image, fatbin::HEADER)?).ok_or(CUDA_ERROR_INVALID_IMAGE)?)
    }
}

/// The JIT options of a call. Only those for the logs have an effect. The others tune a compiler,
/// and there is none.
#[derive(Default)]
pub struct JitOptions<'a> {
    options: &'a [CUjit_option],
    values: &'a mut [usize],
}

impl JitOptions<'_> {
    /// # Safety
    ///
    /// The C caller gave `count` options and values, and the result does not outlive its call.
    pub unsafe fn new(
        options: *const CUjit_option,
        values: *mut usize,
        count: u32,
    ) -> Result<Self> {
        if count == 0 {
            return Ok(Self::default());
        }
        ensure(!values.is_null())?;
        // SAFETY: the caller vouches for both arrays, and the values are outputs too.
        let (options, values) = unsafe {
            (
                array(options, count as usize)?,
                std::slice::from_raw_parts_mut(values, count as usize),
            )
        };
        Ok(Self { options, values })
    }

    /// Writes the logs of a compilation. An error goes to standard error if it has no buffer.
    pub fn log<T>(mut self, compiled: std::result::Result<T, CompileError>) -> Result<T> {
        let log = compiled.as_ref().err().map_or("", |(_, log)| log);
        self.write("", CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
        let written = self.write(log, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
        if written.is_none() && !log.is_empty() {
            report!("{log}");
        }
        compiled.map_err(|(code, _)| code)
    }

    fn write(&mut self, text: &str, buffer: CUjit_option, size: CUjit_option) -> Option<()> {
        let index = |wanted| self.options.iter().position(|&option| option == wanted);
        let (buffer, size) = (self.values[index(buffer)?], &mut self.values[index(size)?]);
        // SAFETY: these two values are the address and the size of a buffer.
        *size = unsafe { TextOut::at(buffer).set(text, *size as u32 as usize) }.ok()?;
        Some(())
    }
}
