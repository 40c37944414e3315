//! Typed wrappers for the pointers that a C caller passes.
//!
//! A value of these types only ever arrives as an argument of an exported function. The caller
//! guarantees that it is null or valid as `cuda.h` requires, so most methods are safe.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::{Result, ensure};

/// A pointer to an output.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    /// An output that an older version of a function does not have.
    pub const UNWANTED: Self = Self(std::ptr::null_mut());

    /// Fails on null. A call with side effects checks this first, so that it fails before it has
    /// any.
    pub fn checked(self) -> Result<Self> {
        ensure(!self.0.is_null()).map(|()| self)
    }

    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn set(self, value: T) -> Result {
        self.checked().map(|out| out.set_if_wanted(value))
    }

    /// # Safety
    ///
    /// The C caller provided room for every value.
    pub unsafe fn set_each(self, values: impl Iterator<Item = T>) -> Result {
        let first = self.checked()?.0;
        values.enumerate().try_for_each(|(index, value)| Self(first.wrapping_add(index)).set(value))
    }

    pub fn set_if_wanted(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: the caller gave room for a `T`.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

impl Out<c_void> {
    /// # Safety
    ///
    /// The call's other arguments say that the result is a `T`.
    pub unsafe fn cast<T>(self) -> Out<T> {
        Out(self.0.cast())
    }
}

/// A buffer for a string. The caller passes its size as another argument.
#[repr(transparent)]
pub struct TextOut(*mut u8);

impl TextOut {
    /// # Safety
    ///
    /// A caller gave `address` as a place for text.
    pub unsafe fn at(address: usize) -> Self {
        Self(address as *mut u8)
    }

    /// Writes as much of the text as fits, then a NUL. Returns the length of the text written.
    ///
    /// # Safety
    ///
    /// `size` is the one that the caller gave.
    pub unsafe fn set(self, text: &str, size: usize) -> Result<usize> {
        ensure(!self.0.is_null() && size > 0)?;
        let length = text.len().min(size - 1);
        // SAFETY: the text and its NUL fit in `size` bytes.
        unsafe {
            self.0.copy_from_nonoverlapping(text.as_ptr(), length);
            self.0.add(length).write(0);
        }
        Ok(length)
    }
}

/// A pointer to an input.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub fn get(&self) -> Result<T> {
        // SAFETY: the caller gave a `T`.
        ensure(!self.0.is_null()).map(|()| unsafe { self.0.read_unaligned() })
    }
}

impl In<c_void> {
    /// # Safety
    ///
    /// The call's other arguments say that the value is a `T`.
    pub unsafe fn cast<T>(&self) -> In<T> {
        In(self.0.cast())
    }
}

/// A NUL-terminated string.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn path(&self) -> Result<&Path> {
        self.get().map(|bytes| OsStr::from_bytes(bytes).as_ref())
    }

    pub fn get(&self) -> Result<&[u8]> {
        // SAFETY: the caller gave a string, which lasts for the call.
        ensure(!self.0.is_null()).map(|()| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn lossy(&self) -> Result<String> {
        self.get().map(|bytes| String::from_utf8_lossy(bytes).into())
    }
}

/// An array that the caller gave with its length.
///
/// # Safety
///
/// `first` is null, or valid for `count` elements for `'a`.
pub unsafe fn array<'a, T>(first: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller vouches for it.
    ensure(!first.is_null()).map(|()| unsafe { std::slice::from_raw_parts(first, count) })
}
