//! Tests the sys crates' loader on the C library, which needs neither a driver nor a toolkit.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "../templates/loader.rs"]
mod loader;

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use loader::{Fallback, Library, Loader, Missing, functions};

const NO_LIBRARY: c_int = -1;
const NO_SYMBOL: c_int = -2;

impl Fallback for c_int {
    fn fallback(missing: Missing) -> Self {
        match missing {
            Missing::Library => NO_LIBRARY,
            Missing::Symbol => NO_SYMBOL,
        }
    }
}

fn open(name: &str) -> Result<(Library, ()), String> {
    // SAFETY: the library is either absent or the C library, which is already initialised.
    unsafe { loader::open(name) }.map(|library| (library, ()))
}

#[test]
fn a_function_is_forwarded_if_the_library_exports_it() {
    static LOADER: Loader<()> = Loader::new(|| open("libc.so.6"), None);
    functions! {
        fn abs(number: c_int) -> c_int;
        fn not_in_libc() -> c_int;
    }
    // SAFETY: `abs` is defined for this number, and the other function is never reached.
    assert_eq!(unsafe { [abs(-7), not_in_libc()] }, [7, NO_SYMBOL]);
}

#[test]
fn an_alias_is_looked_up_on_the_first_call_only() {
    static LOOKUPS: AtomicUsize = AtomicUsize::new(0);
    static LOADER: Loader<()> = Loader::new(|| open("libc.so.6"), Some(aliases));
    fn aliases(_: &str) -> Vec<String> {
        LOOKUPS.fetch_add(1, Relaxed);
        vec!["not_in_libc".into(), "abs".into()]
    }
    functions! {
        fn magnitude(number: c_int) -> c_int;
    }
    // SAFETY: `abs` is defined for these numbers.
    assert_eq!(unsafe { [magnitude(-7), magnitude(-8)] }, [7, 8]);
    assert_eq!(LOOKUPS.load(Relaxed), 1);
}

#[test]
fn a_missing_library_is_searched_for_once_and_its_error_is_kept() {
    static SEARCHES: AtomicUsize = AtomicUsize::new(0);
    static LOADER: Loader<()> = Loader::new(search, None);
    fn search() -> Result<(Library, ()), String> {
        SEARCHES.fetch_add(1, Relaxed);
        open("libabsent.so.1")
    }
    functions! {
        fn abs(number: c_int) -> c_int;
    }
    // SAFETY: the function is never reached.
    assert_eq!(unsafe { [abs(-7), abs(-8)] }, [NO_LIBRARY; 2]);
    assert!(LOADER.load().unwrap_err().contains("libabsent.so.1"));
    assert_eq!(SEARCHES.load(Relaxed), 1);
}
