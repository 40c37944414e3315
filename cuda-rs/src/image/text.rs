//! Source text as editors save it.

use std::borrow::Cow;

use crate::error::{Error, Result};

/// The text without a byte-order mark or trailing NULs, and turned into UTF-8 if it was UTF-16.
/// Other encodings are left as they are: the compilers look only at their ASCII part.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut text = match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => Cow::Borrowed(rest),
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        [1..=127, 0, 1..=127, 0, ..] => from_utf16(bytes, u16::from_le_bytes),
        [0, 1..=127, 0, 1..=127, ..] => from_utf16(bytes, u16::from_be_bytes),
        _ => Cow::Borrowed(bytes),
    };
    let end = text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    match &mut text {
        Cow::Borrowed(text) => *text = &text[..end],
        Cow::Owned(text) => text.truncate(end),
    }
    // A lone CR ends a line too, but a compiler's comment would run on past it.
    for at in 0..text.len() {
        if text[at] == b'\r' && text.get(at + 1) != Some(&b'\n') {
            text.to_mut()[at] = b'\n';
        }
    }
    text
}

/// The same, for a whole source, which must be text and not empty.
pub(crate) fn clean(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let text = decode(bytes);
    if text.trim_ascii().is_empty() {
        return Err(Error::image("it is empty"));
    }
    match text.iter().position(|&byte| byte == 0) {
        Some(at) => Err(Error::image(format!("it is not text: there is a NUL at byte {at}"))),
        None => Ok(text),
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Cow<'static, [u8]> {
    let units: Vec<u16> = bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
    String::from_utf16_lossy(&units).into_bytes().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let text = "// café\r\nret;";
        let marked = format!("\u{feff}{text}\0");
        let utf16 =
            |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
        for saved in [
            marked.clone().into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(text, u16::to_le_bytes),
            utf16(text, u16::to_be_bytes),
        ] {
            assert_eq!(*clean(&saved).unwrap(), *text.as_bytes(), "{saved:?}");
        }
    }

    #[test]
    fn what_is_not_text_is_refused() {
        for (bytes, reason) in [(&b""[..], "empty"), (b" \n\0", "empty"), (b"ab\0c", "at byte 2")] {
            assert!(clean(bytes).unwrap_err().to_string().contains(reason), "{bytes:?}");
        }
    }
}
