//! Keeps PTX from overflowing the stack of the driver's parser, which nvJitLink shares.
//!
//! That parser recurses over nested initialisers, over an array's dimensions, along chains of
//! calls, and along chains of variables that are initialised with each other's addresses. An
//! overflow would abort the process. So [`check`] bounds each of these, for a caller that provides
//! 1 KiB of stack for each level.
//!
//! Operators need no limit. The parser folds constants as it reads them, and reports an error when
//! unary operators or conditionals nest too deeply. But it divides with the CPU's own instruction,
//! which ends the process if the quotient overflows. So [`check`] refuses such a division too.

use crate::read::overflowing_division;
use crate::tokens::Tokens;

const MAX_NESTING: usize = 1000;
const MAX_DIMENSIONS: usize = 256;
/// This bounds the length of a chain without resolving any name.
pub const MAX_SYMBOLS: usize = 250_000;

/// Refuses PTX that exceeds a limit, in one pass that stops at the first excess. Only text with a
/// division takes a second pass.
///
/// # Errors
///
/// The reason, as a clause that starts with "it".
pub fn check(ptx: &[u8]) -> Result<(), String> {
    let exceeds = |limit, what| Err(format!("it exceeds the limit of {limit} {what}"));
    let (mut nesting, mut dimensions, mut symbols) = (0usize, 0, 0);
    let mut divides = false;
    for token in Tokens(ptx) {
        match token {
            b"/" => divides = true,
            b"(" | b"{" => nesting += 1,
            b"[" => (nesting, dimensions) = (nesting + 1, dimensions + 1),
            b")" | b"}" | b"]" => nesting = nesting.saturating_sub(1),
            b"," | b";" => dimensions = 0,
            b".func" | b"=" => symbols += 1,
            // The parser's internal macro language reads text differently, which could hide
            // brackets from this check. It is not part of PTX.
            [b'.', b'A'..=b'Z', ..] if is_macro_directive(token) => {
                return Err("it has a macro directive, which is not part of PTX".into());
            }
            _ => continue,
        }
        if nesting > MAX_NESTING {
            return exceeds(MAX_NESTING, "nested brackets");
        } else if dimensions > MAX_DIMENSIONS {
            return exceeds(MAX_DIMENSIONS, "dimensions of an array");
        } else if symbols > MAX_SYMBOLS {
            return exceeds(MAX_SYMBOLS, "functions and initialised variables");
        }
    }
    if !divides {
        return Ok(());
    }
    match overflowing_division(ptx) {
        Some(line) => Err(format!("it divides the most negative integer by -1, on line {line}")),
        None => Ok(()),
    }
}

fn is_macro_directive(token: &[u8]) -> bool {
    [".MACRO", ".IF", ".ELIF", ".ELSE"].iter().any(|name| token.starts_with(name.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(ptx: String) -> Result<(), String> {
        check(ptx.as_bytes())
    }

    #[test]
    fn each_limit_is_exact() {
        for (piece, limit, words) in [
            ("{", MAX_NESTING, "1000 nested brackets"),
            ("(", MAX_NESTING, "1000 nested brackets"),
            ("[,", MAX_NESTING, "1000 nested brackets"),
            ("{ /* } */ \"}\" // }\n", MAX_NESTING, "1000 nested brackets"),
            ("[1]", MAX_DIMENSIONS, "256 dimensions"),
            ("[1]\n#line 1 \",;\"\n", MAX_DIMENSIONS, "256 dimensions"),
            (".func f() {}", MAX_SYMBOLS, "250000 functions"),
            ("a = b,", MAX_SYMBOLS, "250000 functions and initialised variables"),
        ] {
            assert_eq!(verdict(piece.repeat(limit)), Ok(()), "{piece}");
            assert!(verdict(piece.repeat(limit + 1)).unwrap_err().contains(words), "{piece}");
        }
    }

    #[test]
    fn only_nesting_counts_and_only_in_code() {
        for piece in ["{ ld.u32 %r, [%a]; }", "a[1][1],", "// {[(\n", "/* {[( .IF */", "\"{[(\""] {
            assert_eq!(verdict(piece.repeat(5000)), Ok(()), "{piece}");
        }
    }

    #[test]
    fn only_a_division_that_overflows_is_refused() {
        for place in
            ["x = {1, E};", "mov.b64 r, E;", "ld r, [g + E];", "call f, (r, E);", "0xff(E)"]
        {
            let with = |expression| verdict(format!("\n{}", place.replace('E', expression)));
            for overflowing in ["(1 << 63) / -1", "1 + (.s64)0x8000000000000000 / (1 - 2)"] {
                assert!(with(overflowing).unwrap_err().ends_with("by -1, on line 2"), "{place}");
            }
            for other in ["-8 / -1", "0x8000000000000000 / -1", "1 / 0", "1 / \"", "1 / /*"] {
                assert_eq!(with(other), Ok(()), "{place}");
            }
        }
    }

    #[test]
    fn macro_directives_are_refused() {
        assert!(verdict(".MACRO \"\n".into()).unwrap_err().contains("macro directive"));
        assert_eq!(verdict("ld.global.L1::no_allocate.L2::128B.u32".into()), Ok(()));
    }
}
