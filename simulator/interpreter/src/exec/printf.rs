//! `printf` and the message of a failed `assert`.

use super::Outcome;
use super::grid::coordinates;
use super::memory::Request;
use super::time_slice::TimeSlice;
use crate::ir::Space;
use crate::types::Int;

/// Bounds a string, and the text of one call.
const TEXT_BYTES: usize = 1 << 20;
/// Bounds a width and a precision.
const FIELD_BYTES: usize = 1 << 14;

/// What lies between a `%` and its conversion.
#[derive(Default)]
struct Field {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
}

impl Field {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match () {
            () if negative => "-",
            () if self.has(b'+') => "+",
            () if self.has(b' ') => " ",
            () => "",
        }
    }

    fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let (prefix, missing) =
            (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        if self.has(b'-') {
            [prefix, body, &b" ".repeat(missing)].concat()
        } else if self.has(b'0') && takes_zeros {
            [prefix, &b"0".repeat(missing), body].concat()
        } else {
            [&b" ".repeat(missing), prefix, body].concat()
        }
    }

    fn integer(&self, conversion: u8, value: i128) -> Vec<u8> {
        let magnitude = value.unsigned_abs();
        let mut digits = match conversion {
            _ if magnitude == 0 => String::new(),
            b'o' => format!("{magnitude:o}"),
            b'x' | b'p' => format!("{magnitude:x}"),
            b'X' => format!("{magnitude:X}"),
            _ => magnitude.to_string(),
        };
        let least = if conversion == b'o' && self.has(b'#') { digits.len() + 1 } else { 0 };
        digits = format!("{digits:0>0$}", self.precision.unwrap_or(1).max(least));
        let prefix = match conversion {
            b'd' | b'i' => self.sign(value < 0),
            b'p' => "0x",
            b'x' if self.has(b'#') && value != 0 => "0x",
            b'X' if self.has(b'#') && value != 0 => "0X",
            _ => "",
        };
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, conversion: u8, value: f64) -> Vec<u8> {
        let (x, precision) = (value.abs(), self.precision.unwrap_or(6));
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        let (mut digits, exponent) = match conversion.to_ascii_lowercase() {
            _ if !x.is_finite() => (if x.is_nan() { "nan" } else { "inf" }.into(), String::new()),
            b'f' => (format!("{x:.precision$}"), String::new()),
            b'e' => {
                let (digits, exponent) = scientific(x, precision);
                (digits, format!("e{exponent:+03}"))
            }
            b'g' => general(x, precision.max(1), self.has(b'#')),
            _ => {
                prefix += "0x";
                hexadecimal(x, self.precision)
            }
        };
        if self.has(b'#') && x.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        let mut text = self.pad(&prefix, (digits + &exponent).as_bytes(), x.is_finite());
        if conversion.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        text
    }
}

fn scientific(x: f64, precision: usize) -> (String, i32) {
    let text = format!("{x:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.into(), exponent.parse().unwrap_or_default())
}

fn trimmed(digits: String) -> String {
    if digits.contains('.') {
        digits.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        digits
    }
}

fn general(x: f64, significant: usize, keeps_zeros: bool) -> (String, String) {
    let (digits, exponent) = match scientific(x, significant - 1) {
        (_, exponent) if (-4..significant as i32).contains(&exponent) => {
            let precision = (significant as i32 - 1 - exponent) as usize;
            (format!("{x:.precision$}"), String::new())
        }
        (digits, exponent) => (digits, format!("e{exponent:+03}")),
    };
    (if keeps_zeros { digits } else { trimmed(digits) }, exponent)
}

fn hexadecimal(x: f64, precision: Option<usize>) -> (String, String) {
    let biased = (x.to_bits() >> 52) as i32;
    let significand = x.to_bits() % (1 << 52) + (u64::from(biased != 0) << 52);
    let unit = (1u64 << (52 - 4 * precision.map_or(13, |digits| digits.min(13)))) as f64;
    let rounded = ((significand as f64 / unit).round_ties_even() * unit) as u64;
    let mut digits = format!("{:x}.{:013x}", rounded >> 52, rounded % (1 << 52));
    digits = match precision {
        None => trimmed(digits),
        Some(0) => digits[..1].into(),
        Some(count) => format!("{digits:0<0$.0$}", count + 2),
    };
    (digits, format!("p{:+}", if x == 0.0 { 0 } else { biased.max(1) - 1023 }))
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
        (values.next, values.count) = (address.wrapping_add(bytes as u64), values.count + 1);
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
        let mut field = Field { flags: take(rest, b"-+ #0").into(), ..Field::default() };
        let width = self.amount(rest, values)?;
        field.flags.extend((width < 0).then_some(b'-'));
        field.width = FIELD_BYTES.min(width.unsigned_abs() as usize);
        if !take(rest, b".").is_empty() {
            field.precision = usize::try_from(self.amount(rest, values)?)
                .ok()
                .map(|digits| digits.min(FIELD_BYTES));
        }
        let bits = match take(rest, b"hlLjzt") {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        };
        let Some((&conversion, after)) = rest.split_first() else { return Ok(None) };
        *rest = after;
        Ok(Some(match conversion {
            b'%' => b"%".into(),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let raw = self.next_value(values, if bits == 64 { 8 } else { 4 })?;
                field.integer(
                    conversion,
                    Int::new(bits, matches!(conversion, b'd' | b'i')).value(raw),
                )
            }
            b'c' => field.pad("", &[self.next_value(values, 4)? as u8], false),
            b'p' => match self.next_value(values, 8)? {
                0 => field.pad("", b"(nil)", false),
                address => field.integer(conversion, address.into()),
            },
            b's' => {
                let address = self.next_value(values, 8)?;
                field.pad(
                    "",
                    &self.string(values.lane, address, field.precision.unwrap_or(TEXT_BYTES))?,
                    false,
                )
            }
            _ if b"fFeEgGaA".contains(&conversion) => {
                field.float(conversion, f64::from_bits(self.next_value(values, 8)?))
            }
            _ => return Ok(None),
        }))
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
            text.extend_from_slice(
                converted.as_deref().unwrap_or(&from[..from.len() - rest.len()]),
            );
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
