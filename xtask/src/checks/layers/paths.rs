//! Finds the paths in a file that pass through the crate root.
//!
//! It reads tokens, not a syntax tree. So it sees into macros, and never into comments or strings.

use proc_macro2::{Delimiter, LexError, TokenStream, TokenTree};

/// A name, and the line that it is on.
pub struct Name {
    pub name: String,
    pub line: usize,
}

impl Name {
    fn new(name: impl ToString, token: &TokenTree) -> Self {
        Self { name: name.to_string(), line: token.span().start().line }
    }
}

/// What the layer check needs to know about a file.
#[derive(Default)]
pub struct Findings {
    /// What code other than tests names directly under the root: `a` for `crate::a::b`. It is `*`
    /// for a glob import, and `self` where the root itself is imported.
    pub root_names: Vec<Name>,
    /// The modules that the file declares directly under the root, other than for tests.
    pub top_level_modules: Vec<Name>,
    /// The paths of the modules that only tests compile.
    pub test_modules: Vec<Vec<String>>,
}

impl Findings {
    /// Reads the source of the module that has this path.
    pub fn scan(source: &str, module: &[String]) -> Result<Self, LexError> {
        let mut findings = Self::default();
        findings.scan_tokens(&tokens_of(source.parse()?), module);
        Ok(findings)
    }

    fn scan_tokens(&mut self, mut tokens: &[TokenTree], module: &[String]) {
        let child = |name: &TokenTree| [module, &[name.to_string()]].concat();
        while let [first, rest @ ..] = tokens {
            tokens = match rest {
                [bang, attribute, ..]
                    if is(first, "#") && is(bang, "!") && is_for_tests(attribute) =>
                {
                    return self.test_modules.push(module.to_vec());
                }
                [attribute, rest @ ..] if is(first, "#") && is_for_tests(attribute) => {
                    let (item, rest) = rest.split_at(item_length(rest));
                    let declarations = item.windows(2).filter(|pair| is(&pair[0], "mod"));
                    self.test_modules.extend(declarations.map(|pair| child(&pair[1])));
                    rest
                }
                [name, rest @ ..] if is(first, "$") && is(name, "crate") => rest,
                [name @ TokenTree::Ident(_), body, rest @ ..] if is(first, "mod") => {
                    if module.is_empty() {
                        self.top_level_modules.push(Name::new(name, name));
                    }
                    self.scan_tokens(&inside(body), &child(name));
                    rest
                }
                _ if is(first, "crate") => self.follow(rest, 0),
                _ if is(first, "super") => self.follow(rest, module.len().saturating_sub(1)),
                _ => {
                    self.scan_tokens(&inside(first), module);
                    rest
                }
            };
        }
    }

    /// Follows the rest of a path that has reached a module `depth` levels below the root, and
    /// returns the tokens that are left to scan.
    fn follow<'a>(&mut self, tokens: &'a [TokenTree], depth: usize) -> &'a [TokenTree] {
        match tokens {
            [colon, second, rest @ ..] if is(colon, ":") && is(second, ":") => {
                self.follow_segment(rest, depth)
            }
            [keyword, ..] if is(keyword, "as") && depth == 0 => {
                self.root_names.push(Name::new("self", keyword));
                tokens
            }
            // No path goes on from here, as in `pub(crate)`.
            _ => tokens,
        }
    }

    fn follow_segment<'a>(&mut self, tokens: &'a [TokenTree], depth: usize) -> &'a [TokenTree] {
        let [segment, rest @ ..] = tokens else { return tokens };
        if is(segment, "super") {
            return self.follow(rest, depth.saturating_sub(1));
        }
        if matches!(segment, TokenTree::Group(_)) {
            for branch in inside(segment).split(|token| is(token, ",")) {
                self.follow_segment(branch, depth);
            }
        } else if depth == 0 {
            self.root_names.push(Name::new(segment, segment));
        }
        rest
    }
}

fn tokens_of(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

/// The tokens between a pair of brackets. Any other token has none.
fn inside(token: &TokenTree) -> Vec<TokenTree> {
    match token {
        TokenTree::Group(group) => tokens_of(group.stream()),
        _ => Vec::new(),
    }
}

/// Whether a token is this word or this punctuation mark.
fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        _ => false,
    }
}

/// Whether the `[...]` of an attribute is a `cfg` that holds only for tests or doctests.
fn is_for_tests(attribute: &TokenTree) -> bool {
    fn needs_tests(predicate: &[TokenTree]) -> bool {
        let [word, rest @ ..] = predicate else { return false };
        let arguments = rest.first().map(inside).unwrap_or_default();
        let mut arguments = arguments.split(|token| is(token, ",")).filter(|it| !it.is_empty());
        match &*word.to_string() {
            "test" | "doctest" => true,
            "all" => arguments.any(needs_tests),
            "any" => arguments.all(needs_tests),
            _ => false,
        }
    }
    matches!(&inside(attribute)[..], [cfg, rest] if is(cfg, "cfg") && needs_tests(&inside(rest)))
}

/// The number of tokens in the item, statement, field or match arm that these start with.
fn item_length(tokens: &[TokenTree]) -> usize {
    // A comma ends a field or an arm, but not within generics or a `where` clause.
    let (mut open_angles, mut in_where_clause) = (0_usize, false);
    for (index, token) in tokens.iter().enumerate() {
        let is_last = match token {
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            _ => is(token, ";") || (is(token, ",") && open_angles == 0 && !in_where_clause),
        };
        if is_last {
            return index + 1;
        }
        let is_arrow = index > 0 && is(&tokens[index - 1], "-");
        if is(token, "<") {
            open_angles += 1;
        } else if is(token, ">") && !is_arrow {
            open_angles = open_angles.saturating_sub(1);
        }
        in_where_clause |= is(token, "where");
    }
    tokens.len()
}
