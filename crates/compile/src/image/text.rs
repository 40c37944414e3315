//! Turns the bytes of a source file into the text that the compilers and the driver accept.

use encoding_rs::Encoding;

use crate::{Error, Result};

/// Converts text with a byte-order mark to UTF-8 without one, and removes trailing NULs.
///
/// Text with no mark keeps its bytes. The compilers interpret only ASCII, and transcoding would
/// change the value of a Latin-1 string literal.
///
/// # Errors
///
/// A NUL inside the text, where a compiler would stop reading. UTF-16 with no mark has many.
pub(crate) fn decode(bytes: &[u8]) -> Result<Vec<u8>> {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0);
    let mut text = marked.map_or_else(|| bytes.into(), |text| text.into_owned().into_bytes());
    text.truncate(text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    for at in 0..text.len() {
        match text[at] {
            // A lone CR ends a line in an editor, but does not end a compiler's `//` comment.
            b'\r' if text.get(at + 1) != Some(&b'\n') => text[at] = b'\n',
            0 => return Err(Error::image(format!("it has a NUL at byte {at}. {SAVE_AS}"))),
            _ => {}
        }
    }
    Ok(text)
}

const SAVE_AS: &str = "Text must be UTF-8, or UTF-16 with a byte-order mark";

/// Like [`decode`], for a whole source, which unlike a header must not be empty.
pub(crate) fn decode_source(bytes: &[u8]) -> Result<Vec<u8>> {
    let text = decode(bytes)?;
    if text.trim_ascii().is_empty() { Err(Error::image("it is empty")) } else { Ok(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str) -> [Vec<u8>; 2] {
        [u16::to_le_bytes, u16::to_be_bytes]
            .map(|unit| text.encode_utf16().flat_map(unit).collect())
    }

    #[test]
    fn a_byte_order_mark_decides_the_encoding() {
        let text = "// café\r\nret;";
        let marked = format!("\u{feff}{text}\0");
        for saved in utf16(&marked).into_iter().chain([marked.into_bytes()]) {
            assert_eq!(decode(&saved).unwrap(), text.as_bytes(), "{saved:?}");
        }
    }

    #[test]
    fn text_with_no_mark_keeps_its_bytes() {
        assert_eq!(decode(b"\"caf\xe9\"").unwrap(), b"\"caf\xe9\"");
    }

    #[test]
    fn utf16_with_no_mark_is_refused() {
        for saved in utf16("ret;") {
            let message = decode(&saved).unwrap_err().to_string();
            assert!(message.contains("UTF-16 with a byte-order mark"), "{message}");
        }
    }

    #[test]
    fn what_is_not_text_is_refused() {
        for (bytes, reason) in [(&b""[..], "empty"), (b" \n\0", "empty"), (b"ab\0c", "at byte 2")] {
            assert!(decode_source(bytes).unwrap_err().to_string().contains(reason), "{bytes:?}");
        }
    }
}
