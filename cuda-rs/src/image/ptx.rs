//! The little that we need to read of PTX.

use super::{Signatures, Slot};
use crate::{Error, Result};

/// Checks that text is meant as PTX, so that the driver cannot take it for a binary image, and
/// blots out the accents in its comments and file names, which the driver would refuse.
pub(super) fn prepare(text: &mut [u8]) -> Result<()> {
    text.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'?');
    match tokens(text).next() {
        Some(b".version") => Ok(()),
        _ => Err(Error::image("it is text, but not PTX, which begins with `.version`")),
    }
}

pub(super) fn signatures(text: &[u8]) -> Signatures {
    let (mut tokens, mut found) = (tokens(text), Signatures::new());
    while let (Some(_), Some(name)) = (tokens.find(|&token| token == b".entry"), tokens.next()) {
        let list: Vec<&[u8]> = match tokens.next() {
            Some(b"(") => tokens.by_ref().take_while(|&token| token != b")").collect(),
            _ => Vec::new(),
        };
        let declarations = list.split(|&token| token == b",").filter(|tokens| !tokens.is_empty());
        let layouts: Option<Vec<_>> = declarations.map(layout).collect();
        found.extend(layouts.map(|layouts| (name.to_vec(), Slot::pack(layouts))));
    }
    found
}

/// The size and alignment of `.param .align 8 .b8 name[24]` and its like.
fn layout(declaration: &[&[u8]]) -> Option<(usize, usize)> {
    let (mut element, mut align, mut count, mut is_pointer) = (None, None, 1usize, false);
    let mut tokens = declaration.iter().map(|token| std::str::from_utf8(token).unwrap_or(""));
    while let Some(token) = tokens.next() {
        match token {
            ".ptr" => is_pointer = true,
            // After `.ptr` it is the alignment of what is pointed to.
            ".align" if !is_pointer => align = Some(integer(tokens.next()?)?),
            "[" => count = count.checked_mul(integer(tokens.next()?)?)?,
            ".texref" | ".samplerref" | ".surfref" => return None,
            _ => {
                let bits =
                    token.strip_prefix('.').and_then(|t| t.strip_prefix(['b', 'f', 's', 'u']));
                element = element.or(bits.and_then(|bits| bits.parse::<usize>().ok()));
            }
        }
    }
    let size = element? / 8;
    Some((size.checked_mul(count)?, align.unwrap_or(size).max(size)))
}

fn integer(token: &str) -> Option<usize> {
    match token.strip_prefix("0x") {
        Some(digits) => usize::from_str_radix(digits, 16).ok(),
        None => token.parse().ok(),
    }
}

/// Directives, names, numbers, strings and single signs, without the comments.
fn tokens(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    let through = |text: &[u8], from: usize, end: &[u8]| {
        let found = text[from..].windows(end.len()).position(|window| window == end);
        found.map_or(text.len(), |at| from + at + end.len())
    };
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$%".contains(byte);
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_ascii_start();
            let (length, is_comment) = match rest {
                [] => return None,
                [b'/', b'/', ..] => (through(rest, 2, b"\n"), true),
                [b'/', b'*', ..] => (through(rest, 2, b"*/"), true),
                [b'"', ..] => (through(rest, 1, b"\""), false),
                [first, tail @ ..] if *first == b'.' || is_word(&first) => {
                    (1 + tail.iter().take_while(is_word).count(), false)
                }
                _ => (1, false),
            };
            let token;
            (token, rest) = rest.split_at(length);
            if !is_comment {
                return Some(token);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &[u8] = b"/* .entry k(.param .u8 x) */ .version 8.0 // .entry k()
        .file 1 \".entry k\"
        .visible .entry kk() { ret; }
        .entry bare { ret; }
        .visible .entry k(.param .u8 a, .param .u64 .ptr .global .align 1 b, .param .f32 c,
                          .param .align 16 .b8 d[24], .param.u16 e) { ret; }";

    #[test]
    fn parameters_are_laid_out_as_declared() {
        let found = signatures(PTX);
        let slots =
            |name: &[u8]| found[name].iter().map(|s| (s.offset, s.size)).collect::<Vec<_>>();
        assert_eq!(slots(b"k"), [(0, 1), (8, 8), (16, 4), (32, 24), (56, 2)]);
        assert_eq!((slots(b"kk"), slots(b"bare"), found.len()), (vec![], vec![], 3));
    }

    #[test]
    fn only_text_that_begins_with_a_version_is_ptx() {
        let mut text = "// é\n.version 8.0".as_bytes().to_vec();
        prepare(&mut text).unwrap();
        assert_eq!(text, b"// ??\n.version 8.0");
        assert!(prepare(&mut b"Notes. .version 8.0".to_vec()).is_err());
    }
}
