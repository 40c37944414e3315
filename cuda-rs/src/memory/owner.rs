//! A type-erased value whose drop frees an allocation.

/// A value of any type that is kept only to be dropped, and stays where it is until then.
///
/// It is not a `Box`, because moving one would invalidate pointers into the value.
pub(crate) struct Owner(*mut dyn Send);

// SAFETY: the value is `Send`.
unsafe impl Send for Owner {}
// SAFETY: a shared reference gives no access to it.
unsafe impl Sync for Owner {}

impl Owner {
    pub fn new(value: impl Send + 'static) -> Self {
        Self(Box::into_raw(Box::new(value)))
    }

    /// # Safety
    ///
    /// `value` is from `Box::into_raw`, and nothing else will free it.
    pub unsafe fn from_raw(value: *mut (impl Send + 'static)) -> Self {
        Self(value)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the pointer is from a box, and ours alone.
        drop(unsafe { Box::from_raw(self.0) });
    }
}
