//! Gives any bytes to every reader, the writer and the pass.
#![no_main]

mod properties;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    properties::hold(text);
});
