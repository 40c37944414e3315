//! Reads PTX's header, symbols and kernel parameters. It works on tokens, and is not a full parser.

use super::symbols::shape;
use super::{Architecture, Declared, Symbols, limits};
use crate::error::{Error, Result};
use crate::types::{ComputeCapability, Slot, Specific, Version};

/// Checks that text starts as PTX does, so that the driver cannot mistake it for a binary image,
/// and that it is within the [`limits`].
///
/// Non-ASCII bytes become `?`, because the driver refuses them even in comments and file names.
pub(super) fn prepare(mut text: Vec<u8>) -> Result<Vec<u8>> {
    text.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'?');
    if tokens(&text).next() != Some(b".version") {
        return Err(Error::image("it is text, but not PTX, which begins with `.version`"));
    }
    limits::check(&text).map(|()| text)
}

/// The architecture in the `.target` directive.
pub(super) fn architecture(text: &[u8]) -> Option<Architecture> {
    let target = tokens(text).take(16).find_map(|token| token.strip_prefix(b"sm_"))?;
    let digits = std::str::from_utf8(target).ok()?.trim_end_matches(char::is_alphabetic);
    let capability = ComputeCapability::from_number(digits.parse().ok()?);
    let specific = match &target[digits.len()..] {
        b"a" => Some(Specific::Architecture),
        b"f" => Some(Specific::Family),
        _ => None,
    };
    Some(Architecture { capability, is_ptx: true, specific })
}

/// The PTX version in the `.version` directive, and the first CUDA version whose driver accepts it.
pub(crate) fn versions(text: &[u8]) -> Option<(Version, Version)> {
    let mut tokens = tokens(text);
    tokens.next().filter(|&first| first == b".version")?;
    let mut numbers = tokens.map(|token| {
        std::str::from_utf8(token).ok()?.trim_start_matches('.').parse::<u16>().ok().map(u32::from)
    });
    let ptx = Version::new(numbers.next()??, numbers.next()??);
    // CUDA 12.6 had no PTX version of its own, so the minor numbers differ by one from 8.6 on.
    let skipped = u32::from(ptx.major == 8 && ptx.minor >= 6);
    Some((ptx, Version::new(ptx.major + 4, ptx.minor + skipped)))
}

/// The symbols that the host can look up: each global with its NVVM address space, and each kernel
/// with `None`.
#[cfg(feature = "nvvm")]
pub(crate) fn exported(text: &[u8]) -> Vec<(String, Option<u32>)> {
    let (mut tokens, mut symbols) = (tokens(text), Vec::new());
    while tokens.any(|token| token == b".visible" || token == b".weak") {
        let space = match tokens.next() {
            Some(b".entry") => None,
            Some(b".global") => Some(1),
            Some(b".const") => Some(4),
            _ => continue,
        };
        let name = tokens.find(|token| token[0].is_ascii_alphabetic() || b"_$".contains(&token[0]));
        symbols.extend(name.map(|name| (String::from_utf8_lossy(name).into(), space)));
    }
    symbols
}

/// The functions that the text calls, and that neither it nor the driver defines.
#[cfg(compiler)]
pub(crate) fn undefined(text: &[u8]) -> Vec<String> {
    // A function is called if its name occurs anywhere besides its declaration.
    let mut occurrences = std::collections::HashMap::<_, usize>::new();
    tokens(text).for_each(|token| *occurrences.entry(token).or_default() += 1);
    let (mut tokens, mut names) = (tokens(text), Vec::new());
    while tokens.any(|token| token == b".extern") {
        if tokens.next() != Some(b".func") {
            continue;
        }
        let name = match tokens.next() {
            Some(b"(") => tokens.find(|&token| token == b")").and_then(|_| tokens.next()),
            name => name,
        };
        let first = String::from_utf8_lossy(name.unwrap_or_default());
        // An intrinsic that libNVVM does not know is left as a call, with the dots in its name.
        let rest = tokens.by_ref().take_while(|token| first == "llvm" && token[0] == b'.');
        let name: String =
            [first.clone()].into_iter().chain(rest.map(String::from_utf8_lossy)).collect();
        let is_system =
            matches!(&*name, "vprintf" | "malloc" | "free" | "__assertfail" | "__profile")
                || name.starts_with("__cuda_syscall")
                || name.starts_with("cudaGraph");
        let is_called = occurrences.get(first.as_bytes()) > Some(&1);
        names.extend((!is_system && is_called).then_some(name));
    }
    names
}

/// The kernels and variables. A kernel has a signature if its parameters all have a known size.
pub(super) fn symbols(text: &[u8]) -> Symbols {
    let (mut tokens, mut found, mut depth) = (tokens(text).peekable(), Symbols::default(), 0usize);
    while let Some(token) = tokens.next() {
        match token {
            b"{" | b"(" => depth += 1,
            b"}" | b")" => depth = depth.saturating_sub(1),
            // Within brackets, these are part of an instruction or of a parameter.
            b".global" | b".const" if depth == 0 => {
                let name = tokens.find(|it| it[0].is_ascii_alphabetic() || b"_$".contains(&it[0]));
                name.into_iter().for_each(|name| found.add_variable(name));
            }
            b".entry" => {
                let Some(name) = tokens.next() else { break };
                let list: Vec<&[u8]> = match tokens.next_if(|&token| token == b"(") {
                    Some(_) => tokens.by_ref().take_while(|&token| token != b")").collect(),
                    None => Vec::new(),
                };
                let declarations = list.split(|&token| token == b",").filter(|it| !it.is_empty());
                let layouts: Option<Vec<_>> = declarations.map(layout).collect();
                found.signatures.extend(layouts.map(|all| (name.to_vec(), Slot::pack(all))));

                // A kernel that is only declared has no body before the next kernel or variable.
                let ends =
                    |it: &[u8]| matches!(it, b"{" | b".entry" | b".func" | b".global" | b".const");
                let directives =
                    Vec::from_iter(std::iter::from_fn(|| tokens.next_if(|it| !ends(it))));
                if tokens.peek().is_some_and(|&next| next == b"{") {
                    found.declared.insert(name.to_vec(), declared(&directives));
                }
            }
            _ => {}
        }
    }
    found
}

/// Reads the directives between a kernel's parameters and its body.
fn declared(directives: &[&[u8]]) -> Declared {
    let mut found = Declared::default();
    for directive in directives.chunk_by(|_, next| next[0] != b'.') {
        let numbers = directive[1..].iter().filter(|&&token| token != b",");
        let dim = shape(numbers.map(|token| integer(std::str::from_utf8(token).ok()?)));
        match directive[0] {
            b".maxntid" => found.max_block = dim,
            b".reqntid" => found.block = dim,
            b".reqnctapercluster" => found.cluster = dim,
            b".explicitcluster" => found.needs_cluster = true,
            b".maxclusterrank" => found.max_cluster = dim.map(|most| most.x),
            b".blocksareclusters" => found.grid_counts_clusters = true,
            _ => {}
        }
    }
    found
}

/// The size and alignment of one parameter, declared as in `.param .align 8 .b8 name[24]`.
fn layout(declaration: &[&[u8]]) -> Option<(usize, usize)> {
    let (mut element, mut align, mut count, mut is_pointer) = (None, None, 1usize, false);
    let mut tokens = declaration.iter().map(|token| std::str::from_utf8(token).unwrap_or(""));
    while let Some(token) = tokens.next() {
        match token {
            ".ptr" => is_pointer = true,
            // After `.ptr`, `.align` describes the memory pointed to, not the parameter.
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

/// Splits PTX into directives, names, numbers, strings and single punctuation characters. Comments
/// are skipped.
pub(super) fn tokens(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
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
        let found = symbols(PTX).signatures;
        let slots =
            |name: &[u8]| found[name].iter().map(|s| (s.offset, s.size)).collect::<Vec<_>>();
        assert_eq!(slots(b"k"), [(0, 1), (8, 8), (16, 4), (32, 24), (56, 2)]);
        assert_eq!((slots(b"kk"), slots(b"bare"), found.len()), (vec![], vec![], 3));
    }

    #[test]
    #[cfg(compiler)]
    fn the_called_ones_among_very_many_externs_are_found() {
        let mut text: String = (0..100_000).map(|n| format!(".extern .func f{n}();\n")).collect();
        text += ".entry k() { call f7; call f99999; } // call f8;";
        assert_eq!(undefined(text.as_bytes()), ["f7", "f99999"]);
    }

    #[test]
    fn a_ptx_version_leads_to_its_cuda_version() {
        for (ptx, cuda) in
            [("7.8", "11.8"), ("8.4", "12.4"), ("8.7", "12.8"), ("8.8", "12.9"), ("9.5", "13.5")]
        {
            let found = versions(format!("// x\n.version {ptx}\n").as_bytes()).unwrap();
            assert_eq!([found.0.to_string(), found.1.to_string()], [ptx, cuda]);
        }
    }

    #[test]
    fn only_text_that_begins_with_a_version_is_ptx() {
        assert_eq!(prepare("// é\n.version 8.0".into()).unwrap(), b"// ??\n.version 8.0");
        assert!(prepare("Notes. .version 8.0".into()).is_err());
    }
}
