//! Finds what a kernel's parameters are called, in the source's text. The names are only for
//! messages, so this knows nothing of macros.

use std::collections::HashMap;

/// The names of the parameters of the kernels' definitions, by the kernel's unqualified name and
/// the number of its parameters. A name on which two such definitions differ is empty.
pub struct Definitions<'t>(HashMap<(&'t str, usize), Vec<&'t str>>);

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'t> Definitions<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut definitions = Self(HashMap::new());
        for after in text.split("__global__").skip(1) {
            let Some(end) = after.find(['{', ';']) else { continue };
            if after[end..].starts_with(';') {
                continue;
            }
            // Any word before a parenthesis may be the name: an attribute has parentheses too.
            let mut head = &after[..end];
            while let Some((before, list)) = head.split_once('(') {
                let before = before.trim_end();
                let word = &before[before.trim_end_matches(is_word).len()..];
                let Some((names, rest)) = last_words(list) else { break };
                definitions.add(word, names);
                head = rest;
            }
        }
        definitions
    }

    fn add(&mut self, kernel: &'t str, names: Vec<&'t str>) {
        let kept = self.0.entry((kernel, names.len())).or_insert_with(|| names.clone());
        for (kept, name) in kept.iter_mut().zip(names) {
            if *kept != name {
                *kept = "";
            }
        }
    }

    /// The names of the `count` parameters of a kernel such as `math::scale<float>`, if it is
    /// found.
    pub fn param_names(&self, kernel: &'t str, count: usize) -> &[&'t str] {
        let path = kernel.split('<').next().unwrap_or(kernel);
        let unqualified = path.rsplit([':', '&']).next().unwrap_or(path);
        self.0.get(&(unqualified, count)).map_or(&[], Vec::as_slice)
    }
}

/// The last word of each parameter up to the closing parenthesis, and the text after that.
fn last_words(mut rest: &str) -> Option<(Vec<&str>, &str)> {
    let mut names = Vec::new();
    let mut last = "";
    let mut depth = 0;
    loop {
        let next = rest.chars().next()?;
        let len = match next {
            '/' if rest.starts_with("//") => rest.find('\n')?,
            '/' if rest.starts_with("/*") => rest.find("*/")? + 2,
            _ => rest.find(|next| !is_word(next)).unwrap_or(rest.len()).max(next.len_utf8()),
        };
        match next {
            '(' => {
                rest = after_parentheses(rest)?;
                continue;
            }
            ')' => {
                names.push(last);
                return Some((names, &rest[len..]));
            }
            '<' | '[' => depth += 1,
            '>' | ']' => depth -= 1,
            ',' if depth == 0 => names.push(std::mem::take(&mut last)),
            '*' if depth == 0 => last = "",
            _ if depth == 0 && is_word(next) => last = &rest[..len],
            _ => {}
        }
        rest = &rest[len..];
    }
}

/// What follows the group in parentheses that `text` starts with.
fn after_parentheses(text: &str) -> Option<&str> {
    let mut depth = 0;
    for (at, parenthesis) in text.match_indices(['(', ')']) {
        depth += if parenthesis == "(" { 1 } else { -1 };
        if depth == 0 {
            return Some(&text[at + 1..]);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_from_the_definition() {
        let text = "__global__ void k(int); __global__ void kk(int z) {}
            __global__ void __launch_bounds__(1) k(Pair<int, int> a, // b, c
                const float *, int c[3] /* , */) {}";
        assert_eq!(Definitions::new(text).param_names("ns::k<int>", 3), ["a", "", "c"]);
    }

    #[test]
    fn an_overload_is_not_given_the_names_of_another() {
        let text = "__global__ void k(int *x, int n) {} __global__ void k(float *y, int n) {}
            __global__ void __launch_bounds__(1 << (2)) k(int z) {}";
        let definitions = Definitions::new(text);
        assert_eq!(definitions.param_names("k", 2), ["", "n"]);
        assert_eq!(definitions.param_names("k", 1), ["z"]);
    }
}
