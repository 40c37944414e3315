//! `printf` and the message of a failed `assert`.
//!
//! The values are read from the kernel's memory here, and the host's C library formats each one.

use std::ffi::{CString, c_char, c_int};
use std::ptr;

use super::Outcome;
use super::grid::coordinates;
use super::memory::Request;
use super::time_slice::TimeSlice;
use crate::ir::Space;
use crate::types::Int;

/// Bounds a string, and the text of one call.
const TEXT_BYTES: usize = 1 << 20;
/// Bounds a width and a precision.
const FIELD_BYTES: i32 = 1 << 14;

unsafe extern "C" {
    fn snprintf(text: *mut u8, size: usize, format: *const c_char, ...) -> c_int;
}

/// A value to print. A `char` is the letter of a conversion that C defines for the value's type.
enum Value {
    Integer(char, i64),
    Float(char, f64),
    Char(u8),
    Pointer(usize),
    String(CString),
}

/// What lies between a `%` and its conversion.
struct Field {
    /// Any of `-+ #0`.
    flags: String,
    /// A negative one aligns the text to the left.
    width: i32,
    /// A negative one counts as none.
    precision: i32,
}

impl Field {
    fn format(&self, value: &Value) -> Vec<u8> {
        let length = self.write(value, &mut []);
        let mut text = vec![0; length + 1];
        self.write(value, &mut text);
        text.truncate(length);
        text
    }

    /// Writes as much of a value's text as fits before a NUL. Returns the whole text's length.
    fn write(&self, value: &Value, text: &mut [u8]) -> usize {
        let Self { flags, width, precision } = self;
        macro_rules! call_snprintf {
            ($conversion:literal, $($argument:expr),+) => {{
                let format = format!("%{flags}*{}\0", format_args!($conversion));
                // SAFETY: the size is the buffer's, and the format ends in a NUL. It takes an `int`
                // for each `*`, and then one value, whose type suits its conversion.
                unsafe {
                    snprintf(text.as_mut_ptr(), text.len(), format.as_ptr().cast(), *width, $($argument),+)
                }
            }};
        }
        let length = match value {
            Value::Integer(letter, number) => call_snprintf!(".*ll{letter}", *precision, *number),
            Value::Float(letter, number) => call_snprintf!(".*{letter}", *precision, *number),
            Value::Char(byte) => call_snprintf!("c", c_int::from(*byte)),
            Value::Pointer(address) => call_snprintf!("p", ptr::without_provenance::<u8>(*address)),
            Value::String(string) => call_snprintf!("s", string.as_ptr()),
        };
        usize::try_from(length).unwrap_or(0)
    }
}

/// The values of one call, each of which is aligned to its size.
struct Values {
    lane: usize,
    next: u64,
    count: i32,
}

impl TimeSlice<'_, '_> {
    fn peek(&mut self, lane: usize, address: u64, bytes: usize) -> Outcome<u64> {
        let request =
            Request { lane, space: Space::Generic, address, bytes, align: bytes, writes: false };
        Ok(self.memory.place(&mut self.stacks[lane], request)?.load(0, bytes))
    }

    fn string(&mut self, lane: usize, address: u64, limit: usize) -> Outcome<Vec<u8>> {
        if address == 0 {
            return Ok(b"(null)".into());
        }
        let bytes = (0..limit as u64)
            .map(|offset| self.peek(lane, address.wrapping_add(offset), 1).map(|byte| byte as u8));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    fn next_value(&mut self, values: &mut Values, bytes: usize) -> Outcome<u64> {
        let address = values.next.wrapping_add(bytes as u64 - 1) & !(bytes as u64 - 1);
        values.next = address.wrapping_add(bytes as u64);
        values.count += 1;
        self.peek(values.lane, address, bytes)
    }

    /// Consumes a width or a precision.
    fn amount(&mut self, rest: &mut &[u8], values: &mut Values) -> Outcome<i32> {
        if let [b'*', after @ ..] = rest {
            *rest = after;
            return Ok(self.next_value(values, 4)? as i32);
        }
        let digits = take(rest, b"0123456789").iter().map(|digit| i32::from(digit - b'0'));
        Ok(digits.fold(0, |amount, digit| amount.saturating_mul(10).saturating_add(digit)))
    }

    /// Consumes what follows a `%`, and gives its text if it is a conversion.
    fn conversion(&mut self, rest: &mut &[u8], values: &mut Values) -> Outcome<Option<Vec<u8>>> {
        let flags = String::from_utf8_lossy(take(rest, b"-+ #0")).into_owned();
        let width = self.amount(rest, values)?.clamp(-FIELD_BYTES, FIELD_BYTES);
        let has_precision = !take(rest, b".").is_empty();
        let precision =
            if has_precision { self.amount(rest, values)?.min(FIELD_BYTES) } else { -1 };
        let bits = match take(rest, b"hlLjzt") {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        };
        let Some((&conversion, after)) = rest.split_first() else { return Ok(None) };
        *rest = after;
        let letter = char::from(conversion);
        let value = match letter {
            '%' => return Ok(Some(b"%".into())),
            'd' | 'i' | 'u' | 'o' | 'x' | 'X' => {
                let raw = self.next_value(values, if bits == 64 { 8 } else { 4 })?;
                let is_signed = matches!(letter, 'd' | 'i');
                Value::Integer(letter, Int::new(bits, is_signed).value(raw) as i64)
            }
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => {
                Value::Float(letter, f64::from_bits(self.next_value(values, 8)?))
            }
            'c' => Value::Char(self.next_value(values, 4)? as u8),
            'p' => Value::Pointer(self.next_value(values, 8)? as usize),
            's' => {
                let address = self.next_value(values, 8)?;
                let limit = usize::try_from(precision).unwrap_or(TEXT_BYTES);
                let bytes = self.string(values.lane, address, limit)?;
                Value::String(CString::new(bytes).expect("a string ends before its first NUL"))
            }
            _ => return Ok(None),
        };
        Ok(Some(Field { flags, width, precision }.format(&value)))
    }

    /// Prints, and returns the number of values, as CUDA's `printf` does.
    pub(super) fn printf(&mut self, lane: usize, format: u64, values: u64) -> Outcome<i32> {
        if format == 0 {
            return Ok(-1);
        }
        let format = self.string(lane, format, TEXT_BYTES)?;
        let (mut rest, mut text) = (&format[..], Vec::new());
        let mut values = Values { lane, next: values, count: 0 };
        while let Some((&byte, after)) = rest.split_first().filter(|_| text.len() < TEXT_BYTES) {
            let from = std::mem::replace(&mut rest, after);
            let converted =
                if byte == b'%' { self.conversion(&mut rest, &mut values)? } else { None };
            let as_written = &from[..from.len() - rest.len()];
            text.extend_from_slice(converted.as_deref().unwrap_or(as_written));
        }
        self.memory.grid.host.print(&text);
        Ok(values.count)
    }

    pub(super) fn assertion(
        &mut self,
        lane: usize,
        [condition, file, line, function]: [u64; 4],
    ) -> Outcome<String> {
        let grid = self.memory.grid;
        let [bx, by, bz] = coordinates(self.block, grid.launch.grid);
        let [x, y, z] = grid.threads[self.first_thread + lane];
        let mut text = |address| {
            self.string(lane, address, TEXT_BYTES)
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let (place, condition) =
            (format!("{}:{}: {}", text(file)?, line as u32, text(function)?), text(condition)?);
        Ok(format!(
            "{place}: block: [{bx},{by},{bz}], thread: [{x},{y},{z}] Assertion `{condition}` failed."
        ))
    }
}

/// Consumes the bytes at the start of `rest` that are among `set`.
fn take<'t>(rest: &mut &'t [u8], set: &[u8]) -> &'t [u8] {
    let (taken, after) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
    *rest = after;
    taken
}
