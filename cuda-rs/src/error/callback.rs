//! Whether this thread is inside a stream callback, where no driver call is allowed.
//!
//! It is defined this early because formatting an error asks the driver for a description.

use std::cell::Cell;

thread_local! {
    pub(crate) static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}
