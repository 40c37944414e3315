//! Checks the data layout of textual IR, because libNVVM exits the process on one that it cannot
//! parse.

/// Checks every `target datalayout`. The error is the first malformed item.
pub(super) fn check(ir: &[u8]) -> Result<(), String> {
    let code = Vec::from_iter(ir.split(|&byte| byte == b'\n').map(without_comment)).join(&b' ');
    let code = String::from_utf8_lossy(&code);
    let layouts = code.split("datalayout").skip(1).filter_map(|rest| {
        rest.trim_start().strip_prefix('=')?.trim_start().strip_prefix('"')?.split('"').next()
    });
    let mut items = layouts.filter(|text| !text.is_empty()).flat_map(|text| text.split('-'));
    items.find(|item| is_valid(item) != Some(true)).map_or(Ok(()), |item| Err(item.into()))
}

/// A line of IR up to its comment.
pub(super) fn without_comment(line: &[u8]) -> &[u8] {
    let mut is_quoted = false;
    let start = line.iter().position(|&byte| {
        is_quoted ^= byte == b'"';
        byte == b';' && !is_quoted
    });
    &line[..start.unwrap_or(line.len())]
}

/// Checks one item: a letter, then sizes in bits separated by colons. `None` also means invalid.
fn is_valid(item: &str) -> Option<bool> {
    let (kind, rest) = item.split_at_checked(1)?;
    let number = |digits: &str| match digits {
        "" => Some(0),
        _ => digits.parse::<u16>().ok().filter(|_| !digits.starts_with('+')),
    };
    let numbers: Vec<u16> = rest.split(':').map(number).collect::<Option<_>>()?;
    let is_aligned =
        |bits: &[u16]| bits.iter().all(|n| n.is_power_of_two() && *n >= 8) && bits.is_sorted();
    if rest.split(':').skip(1).any(str::is_empty) {
        return None;
    }
    let is_alignment = |bits: &[u16]| (1..=2).contains(&bits.len()) && is_aligned(bits);
    Some(match (kind, &numbers[..]) {
        ("e", _) => rest.is_empty(),
        ("p", [_, size @ (32 | 64), bits @ ..]) => is_alignment(bits) && bits[0] <= *size,
        ("i" | "f" | "v", [1..=u16::MAX, bits @ ..]) => is_alignment(bits),
        ("a", [0, 0]) => true,
        ("a", [0, 0, bits @ ..] | [0, bits @ ..]) => is_alignment(bits),
        ("n", widths) => !widths.contains(&0),
        ("S", bits @ [_]) => is_aligned(bits),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_faulty_item_is_named() {
        let check = |item: &str| {
            super::check(
                format!("source_filename = \"a;b\" target\ndatalayout = \"e-{item}\" ; datalayout = \"?\"").as_bytes(),
            )
        };
        for item in
            ["p:64:64:64", "p3:32:32", "i1:8:8", "i64:64", "a:8:8", "a:0:64", "n16:32:64", "S128"]
        {
            assert_eq!(check(item), Ok(()), "{item}");
        }
        for item in [
            "i64:64:46",
            "i64:64:32",
            "i64:0",
            "i64",
            "i64:",
            " i64:64",
            "",
            "p:0:64",
            "n0",
            "z",
            "é",
        ] {
            assert_eq!(check(item), Err(item.into()));
        }
    }
}
