//! Finds what a kernel's parameters are called, in the source's text. The names are only for
//! messages, so this knows nothing of macros.

use std::collections::HashMap;

/// The text of the parameter list of each kernel's definition, by the kernel's unqualified name.
pub struct Definitions<'t>(HashMap<&'t str, &'t str>);

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'t> Definitions<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut lists = HashMap::new();
        for after in text.split("__global__").skip(1) {
            let Some(end) = after.find(['{', ';']) else { continue };
            let Some((head, _)) = after[..end].rsplit_once(')') else { continue };
            if after[end..].starts_with(';') {
                continue;
            }
            // Any word before a parenthesis may be the name: an attribute has parentheses too.
            for (open, _) in head.match_indices('(') {
                let before = head[..open].trim_end();
                let word = &before[before.trim_end_matches(is_word).len()..];
                lists.entry(word).or_insert(&head[open + 1..]);
            }
        }
        Self(lists)
    }

    /// The last word of each parameter of a kernel such as `math::scale<float>`.
    pub fn param_names(&self, kernel: &str) -> Option<Vec<&'t str>> {
        let unqualified = kernel.split('<').next()?.rsplit([':', '&']).next()?;
        let mut rest = *self.0.get(unqualified)?;
        let mut names = Vec::new();
        let mut last = "";
        let mut depth = 0;
        while let Some(next) = rest.chars().next() {
            let len = match next {
                '/' if rest.starts_with("//") => rest.find('\n')?,
                '/' if rest.starts_with("/*") => rest.find("*/")? + 2,
                _ => rest.find(|next| !is_word(next)).unwrap_or(rest.len()).max(next.len_utf8()),
            };
            match next {
                '(' | '<' | '[' => depth += 1,
                ')' | '>' | ']' => depth -= 1,
                ',' if depth == 0 => names.push(std::mem::take(&mut last)),
                '*' if depth == 0 => last = "",
                _ if depth == 0 && is_word(next) => last = &rest[..len],
                _ => {}
            }
            rest = &rest[len..];
        }
        names.push(last);
        Some(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_from_the_definition() {
        let text = "__global__ void k(int); __global__ void kk(int z) {}
            __global__ void __launch_bounds__(1) k(Pair<int, int> a, // b, c
                const float *, int c[3] /* , */) {}";
        assert_eq!(Definitions::new(text).param_names("ns::k<int>"), Some(vec!["a", "", "c"]));
    }
}
