//! Output that behaves as C's `printf` does, for closed pipes and for the formatting of NaNs.

use std::fmt::Arguments;
use std::io::{ErrorKind, Write, stdout};

/// Prints a line, as `println!` does, but does not panic when the reader has gone.
#[macro_export]
macro_rules! say {
    ($($format:tt)*) => {
        $crate::write_out(format_args!("{}\n", format_args!($($format)*)))
    };
}

/// Writes to standard output. A closed pipe ends the program with the status that it gives in C.
pub fn write_out(text: Arguments<'_>) {
    let mut out = stdout().lock();
    let written = out.write_fmt(text).and_then(|()| out.flush());
    if written.is_err_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        std::process::exit(128 + 13);
    }
}

/// A number as `%.1f` shows it.
pub fn fixed(number: f32) -> String {
    match number {
        _ if !number.is_nan() => format!("{number:.1}"),
        _ if number.is_sign_negative() => "-nan".into(),
        _ => "nan".into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_read_as_in_c() {
        let numbers = [0.25, 0.35, -0.0, f32::NAN, -f32::NAN, f32::NEG_INFINITY];
        assert_eq!(numbers.map(super::fixed), ["0.2", "0.3", "-0.0", "nan", "-nan", "-inf"]);
    }
}
