//! Splits text into tokens. It takes any bytes, and gives them no meaning.

/// The directives, names, numbers, strings and single other characters of a text, without its
/// comments and `#line` markers. A string or a comment that never ends is one token, up to the end
/// of the text.
#[derive(Clone, Debug)]
pub struct Tokens<'t>(pub &'t [u8]);

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// Whether a token is a number that starts with its point, as `.5` does. `.2d` is a modifier.
pub fn is_fraction(token: &[u8]) -> bool {
    fraction(token) == Some(token.len())
}

fn count_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The length of the exponent at the start of `text`, or 0 if there is none.
fn exponent(text: &[u8]) -> usize {
    let lead = match text {
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
        [b'e' | b'E', b'0'..=b'9', ..] => 1,
        _ => return 0,
    };
    lead + count_digits(&text[lead..])
}

/// The length of the number such as `.5e-3` at the start of `text`, if there is one.
fn fraction(text: &[u8]) -> Option<usize> {
    let [b'.', b'0'..=b'9', ..] = text else { return None };
    let mantissa = 1 + count_digits(&text[1..]);
    let length = mantissa + exponent(&text[mantissa..]);
    let goes_on = text.get(length).copied().is_some_and(is_word);
    (!goes_on).then_some(length)
}

/// What follows the bytes at the start of `text` that are in `set`.
fn skip<'t>(text: &'t [u8], set: &[u8]) -> &'t [u8] {
    let count = text.iter().take_while(|byte| set.contains(byte)).count();
    &text[count..]
}

/// The length of the marker at the start of `text`, if there is one. A preprocessor writes it as
/// `#line 5 "a.ptx"` or as `# 5 "a.ptx" 1 3`, and nothing may follow it on its line.
fn line_marker(text: &[u8]) -> Option<usize> {
    let rest = skip(text.strip_prefix(b"#")?, b" \t");
    let rest = skip(rest.strip_prefix(b"line").unwrap_or(rest), b" \t");
    let [b'0'..=b'9', ..] = rest else { return None };
    let name = skip(&rest[count_digits(rest)..], b" \t").strip_prefix(b"\"")?;
    let quote = name.iter().position(|&byte| byte == b'"')?;
    let rest = skip(&name[quote + 1..], b" \t\r0123456789");
    matches!(rest, [] | [b'\n', ..]).then_some(text.len() - rest.len())
}

impl Tokens<'_> {
    /// The length up to and including `end`, which is looked for from `from` on.
    fn through(&self, from: usize, end: &[u8]) -> Option<usize> {
        self.0[from..].windows(end.len()).position(|it| it == end).map(|at| from + at + end.len())
    }

    /// The length of the first token, given how far each of its later parts reaches.
    fn measure(&self, step: impl Fn(usize) -> usize) -> usize {
        let mut end = 1;
        while end < self.0.len() {
            match step(end) {
                0 => break,
                length => end += length,
            }
        }
        end
    }

    fn number(&self) -> usize {
        let text = self.0;
        self.measure(|at| {
            let is_decimal = !matches!(text[1] | 0x20, b'x' | b'f' | b'd');
            usize::from(match text[at] {
                b'+' | b'-' => is_decimal && text[at - 1] | 0x20 == b'e',
                b'.' if exponent(&text[at + 1..]) > 0 => is_decimal,
                b'.' => !text.get(at + 1).is_some_and(u8::is_ascii_alphabetic),
                byte => is_word(byte),
            })
        })
    }
}

impl<'t> Iterator for Tokens<'t> {
    type Item = &'t [u8];

    fn next(&mut self) -> Option<&'t [u8]> {
        loop {
            self.0 = self.0.trim_ascii_start();
            let (text, all) = (self.0, self.0.len());
            let (length, is_comment) = match text {
                [] => return None,
                [b'/', b'/', ..] => (self.through(2, b"\n").unwrap_or(all), true),
                [b'/', b'*', ..] => self.through(2, b"*/").map_or((all, false), |end| (end, true)),
                [b'#', ..] => line_marker(text).map_or((1, false), |end| (end, true)),
                [b'"', ..] => (self.through(1, b"\"").unwrap_or(all), false),
                [b'0'..=b'9', ..] => (self.number(), false),
                [b'.', ..] => {
                    let step = |at: usize| match text[at..] {
                        [b':', b':', ..] => 2,
                        _ => is_word(text[at]).into(),
                    };
                    (fraction(text).unwrap_or_else(|| self.measure(step)), false)
                }
                &[first, ..] if is_word(first) || first == b'%' => {
                    (self.measure(|at| is_word(text[at]).into()), false)
                }
                _ => (1, false),
            };
            let token;
            (token, self.0) = text.split_at(length);
            if !is_comment {
                return Some(token);
            }
        }
    }
}
