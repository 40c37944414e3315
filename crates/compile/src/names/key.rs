//! Gives the usual spellings of a C++ name one form.

/// A name without its spaces, with each `const` after its type, and with numbers that have no cast
/// or suffix. `unsigned int` becomes `unsigned`, and so on.
pub fn key(name: &str) -> String {
    let mut out = Vec::<&str>::new();
    // For each open bracket, whether a `const` waits for the end of its type.
    let mut waits = vec![false];
    let mut last_parenthesis = 0;
    for token in tokens(name) {
        let previous = out.last().copied().unwrap_or_default();
        let ends_type = matches!(token, "*" | "&" | "," | "(" | "[" | ">" | ")");
        if ends_type && waits.last_mut().is_some_and(std::mem::take) {
            out.push("const");
        }
        match token {
            "<" => waits.push(false),
            "(" => {
                waits.push(false);
                last_parenthesis = out.len();
            }
            ">" | ")" => drop(waits.pop()),
            _ => {}
        }
        let is_number = token.starts_with(|first: char| first.is_ascii_digit());
        if previous == ")" && (is_number || token == "-") {
            out.truncate(last_parenthesis);
        }
        match (previous, token, waits.last_mut()) {
            ("<" | "(" | ",", "const", Some(waits)) => *waits = true,
            ("unsigned" | "short" | "long", "int", _) => {}
            _ if is_number => out.push(token.trim_end_matches(['u', 'U', 'l', 'L'])),
            _ => out.push(token),
        }
    }
    out.join(" ").replace("( void )", "( )")
}

/// The words and the signs of a name.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let word = rest.find(|next: char| !next.is_alphanumeric() && next != '_');
        let token;
        (token, rest) = rest.split_at(word.unwrap_or(rest.len()).max(first.len_utf8()));
        Some(token)
    })
}
