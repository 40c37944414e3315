//! Verifies the format of a `printf`.

/// The driver's limit.
const MOST_VALUES: usize = 32;

/// The size of each value that a format takes. It refuses all that could make the driver follow a
/// pointer, and all that the driver might read in another way than this does.
pub fn value_sizes(format: &[u8]) -> Result<Vec<u64>, String> {
    let (mut rest, mut sizes) = (format, Vec::new());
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
        let longs = if skip(b"h", 1) == 1 { 0 } else { skip(b"l", 2) };
        let is_short = start[start.len() - rest.len() - 1] == b'h';
        sizes.push(match (rest.first(), longs, is_short) {
            (Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X'), 0, _) | (Some(b'c'), 0, false) => 4,
            (Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X'), ..) | (Some(b'p'), 0, false) => 8,
            (Some(b'e' | b'E' | b'f' | b'g' | b'G' | b'a' | b'A'), 0 | 1, false) => 8,
            _ => {
                let written = &start[..start.len() - rest.len().saturating_sub(1)];
                let written = written.escape_ascii();
                return Err(format!("`{written}` in a `printf` cannot be checked"));
            }
        });
    }
    match sizes.len() {
        ..=MOST_VALUES => Ok(sizes),
        _ => Err(format!("a `printf` has more than {MOST_VALUES} values")),
    }
}

#[cfg(test)]
mod tests {
    use super::value_sizes;

    #[test]
    fn numbers_are_allowed_and_nothing_that_follows_a_pointer() {
        assert_eq!(value_sizes(b"%%s %-5d %llu %.3f %c %hx %p"), Ok(vec![4, 8, 8, 4, 4, 8]));
        for bad in ["%s", "%n", "%5.2s", "%*d", "%1$d", "%9999d", "%lc", "%llf", "%", "%5%"] {
            assert!(value_sizes(bad.as_bytes()).is_err(), "{bad}");
        }
        assert!(value_sizes("%d".repeat(33).as_bytes()).is_err());
    }
}
