//! Splits text into tokens. It takes any bytes, and gives them no meaning.

/// The directives, names, numbers, strings and single other characters of a text, without its
/// comments. A string or a comment that never ends is one token, up to the end of the text.
#[derive(Clone, Debug)]
pub struct Tokens<'t>(pub &'t [u8]);

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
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
                [b'"', ..] => (self.through(1, b"\"").unwrap_or(all), false),
                [b'0'..=b'9', ..] => (self.number(), false),
                [b'.', ..] => {
                    let step = |at: usize| match text[at..] {
                        [b':', b':', ..] => 2,
                        _ => is_word(text[at]).into(),
                    };
                    (self.measure(step), false)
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
