//! Verifies the format of a `printf`.

/// The driver's limit.
const MOST_VALUES: usize = 32;

/// What a format does with one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// It prints a number of this many bytes.
    Number(u64),
    /// It follows a pointer up to a NUL.
    String,
}

impl Conversion {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Number(bytes) => bytes,
            Self::String => 8,
        }
    }
}

/// Refuses all that could make the driver write through a pointer, and all that the driver might
/// read in another way than this does.
pub fn conversions(format: &[u8]) -> Result<Vec<Conversion>, String> {
    let mut rest = format;
    let mut conversions = Vec::new();
    while let Some(at) = rest.iter().position(|&byte| byte == b'%') {
        let start = &rest[at..];
        rest = &start[1..];
        let mut skip = |set: &[u8], most| {
            let count = rest.iter().take(most).take_while(|byte| set.contains(byte)).count();
            rest = &rest[count..];
            count
        };
        if skip(b"%", 1) == 1 {
            continue;
        }
        skip(b"#0 +-", 5);
        skip(b"0123456789", 3);
        if skip(b".", 1) == 1 {
            skip(b"0123456789", 3);
        }
        let is_short = skip(b"h", 1) == 1;
        let longs = if is_short { 0 } else { skip(b"l", 2) };
        conversions.push(match (rest.first(), longs, is_short) {
            (Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X'), 0, _) | (Some(b'c'), 0, false) => {
                Conversion::Number(4)
            }
            // A `long` has the host's size.
            (Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X'), 1, _) => {
                Conversion::Number(size_of::<std::ffi::c_long>() as u64)
            }
            (Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X'), ..)
            | (Some(b'p'), 0, false)
            | (Some(b'e' | b'E' | b'f' | b'g' | b'G' | b'a' | b'A'), 0 | 1, false) => {
                Conversion::Number(8)
            }
            (Some(b's'), 0, false) => Conversion::String,
            _ => {
                let written = &start[..start.len() - rest.len().saturating_sub(1)];
                let written = written.escape_ascii();
                return Err(format!("`{written}` in a `printf` cannot be checked"));
            }
        });
    }
    if conversions.len() > MOST_VALUES {
        return Err(format!("a `printf` has more than {MOST_VALUES} values"));
    }
    Ok(conversions)
}

#[cfg(test)]
mod tests {
    use super::Conversion::{Number, String};
    use super::conversions;

    #[test]
    fn numbers_and_strings_are_allowed_and_nothing_else() {
        let sizes = [4, 8, 8, 4, 4, 8].map(Number);
        assert_eq!(conversions(b"%%s %-5d %llu %.3f %c %hx %p"), Ok(sizes.into()));
        assert_eq!(conversions(b"%s %5.2s"), Ok(vec![String, String]));
        for bad in ["%ls", "%n", "%*d", "%1$d", "%9999d", "%lc", "%llf", "%", "%5%"] {
            assert!(conversions(bad.as_bytes()).is_err(), "{bad}");
        }
        assert!(conversions("%d".repeat(33).as_bytes()).is_err());
    }
}
