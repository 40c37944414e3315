//! Finds the C++ parameters of a program's kernels.
//!
//! PTX tells only their sizes. So the source is compiled once more, with a probe that instantiates
//! a variable for each parameter, whose mangled name then tells the type.

use std::collections::HashMap;

use cuda_ptx::check::{Param, Value};
use cuda_ptx::outline;

use super::source::Language;
use super::tools::{Job, Output, cpp};
use super::{Options, Program, Source, Target};
use crate::image::ptx;

const PROBE: &str = r#"

template <int Kernel, int Index, int Value, int Size, int Align, class T> __device__ char __probe_param;
template <class T, int V> struct __probe_is { typedef T type; enum { value = V, size = sizeof(T), align = alignof(T) }; };
template <int V> struct __probe_is<void, V> { typedef void type; enum { value = V, size = 0, align = 1 }; };
template <class T> struct __probe_of : __probe_is<T, 0> {};
template <class T> struct __probe_of<const T *> : __probe_is<T, 1> {};
template <class T> struct __probe_of<const volatile T *> : __probe_is<T, 1> {};
template <class T> struct __probe_of<T *> : __probe_is<T, 2> {};
template <class T> struct __probe_of<volatile T *> : __probe_is<T, 2> {};
template <int K, int I> __device__ void __probe_each(void (*)(), char *volatile *) {}
template <int K, int I, class T, class... Rest> __device__ void __probe_each(void (*)(T, Rest...), char *volatile *__out) {
    typedef __probe_of<T> __it;
    *__out = &__probe_param<K, I, __it::value, __it::size, __it::align, typename __it::type>;
    __probe_each<K, I + 1>((void (*)(Rest...))0, __out);
}
extern "C" __global__ void __probe(char *volatile *__out) {
"#;

/// The letters that stand for built-in types in a mangled name.
const BUILT_IN: &str = "v void,b bool,c char,a signed char,h unsigned char,s short,t unsigned short,\
    i int,j unsigned,l long,m unsigned long,x long long,y unsigned long long,n __int128,\
    o unsigned __int128,f float,d double";

/// The parameters by each kernel's symbol. They are known for the `extern "C"` and the instantiated
/// kernels of the first source, if it is C++ and all those names are in its outermost scope.
pub fn of(
    program: &Program,
    target: Target,
    code: &[u8],
    names: &[(String, String)],
) -> HashMap<String, Vec<Param>> {
    let symbols = outline::symbols(code).0.into_iter().map(|it| String::from_utf8_lossy(it.name));
    let kernels = Vec::from_iter(symbols.filter_map(|symbol| {
        let known = names.iter().find(|(_, its)| *its == symbol).map(|(name, _)| name.clone());
        Some((
            known.or((!symbol.starts_with("_Z")).then(|| symbol.to_string()))?,
            symbol.to_string(),
        ))
    }));
    let source = &program.sources[0];
    let is_cpp = source.language == Language::Cuda && !kernels.is_empty();
    let Some(output) = is_cpp.then(|| probe(program, target, code, &kernels)).flatten() else {
        return HashMap::new();
    };
    let variables = outline::symbols(&output).1.into_iter();
    let mut found =
        Vec::from_iter(variables.filter_map(|it| decode(std::str::from_utf8(it).ok()?)));
    found.sort_by_key(|it| it.0);

    let texts = std::iter::once(&source.bytes).chain(source.cpp.headers.iter().map(|it| &it.1));
    let text = String::from_iter(texts.map(|it| String::from_utf8_lossy(it)));
    let each = kernels.into_iter().enumerate().map(|(index, (name, symbol))| {
        let mut params =
            Vec::from_iter(found.iter().filter(|it| it.0.0 == index).map(|it| it.1.clone()));
        let names = param_names(&text, &name).filter(|names| names.len() == params.len());
        params
            .iter_mut()
            .zip(names.into_iter().flatten())
            .for_each(|(it, name)| it.name = name.into());
        (symbol, params)
    });
    each.collect()
}

fn probe(
    program: &Program,
    target: Target,
    code: &[u8],
    kernels: &[(String, String)],
) -> Option<Vec<u8>> {
    let calls = kernels.iter().enumerate().map(|(index, (name, _))| {
        let name = name.trim_start_matches('&');
        format!("__probe_each<{index}, 0>((decltype(&{name}))0, __out);\n")
    });
    let source = &program.sources[0];
    let bytes =
        [source.contents().ok()?, format!("{PROBE}{}}}\n", String::from_iter(calls)).into()]
            .concat();
    let options =
        Options { specific: target.specific.or(program.options.specific), ..Options::default() };
    let mut job = Job::new(ptx::architecture(code)?.capability, &options);
    let mut source = Source { bytes, ..source.clone() };
    if program.sources.len() > 1 {
        source.raw_options.push("-rdc=true".into());
    }
    cpp::compile(&mut job, &source, Output::Ptx).ok()?.pop()
}

/// The kernel's and the parameter's index, and the parameter, from a name of `__probe_param`.
fn decode(symbol: &str) -> Option<((usize, usize), Param)> {
    let (mut rest, mut numbers) = (symbol.split_once("__probe_paramI")?.1, [0; 5]);
    for number in &mut numbers {
        let digits;
        (digits, rest) = rest.strip_prefix("Li")?.split_once('E')?;
        *number = digits.parse().ok()?;
    }
    let [kernel, index, value, size, align] = numbers;
    let (name, value, ty) = (String::new(), Value::numbered(value)?, demangle(rest));
    Some(((kernel, index), Param { name, value, ty, size, align }))
}

/// The type at the start of a mangled name, without the arguments of a template.
fn demangle(mut rest: &str) -> String {
    let qualifiers = &rest[..rest.len() - rest.trim_start_matches(['P', 'K', 'V']).len()];
    let is_nested = rest[qualifiers.len()..].starts_with('N');
    rest = &rest[qualifiers.len() + usize::from(is_nested)..];
    let built_in = BUILT_IN.split(',').find(|it| rest.starts_with(&it[..1])).map(|it| &it[2..]);
    let parts = std::iter::from_fn(|| {
        let (digits, after) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        let part;
        (part, rest) = after.split_at_checked(digits.parse().ok()?)?;
        Some(part)
    });
    let name = built_in.map_or_else(|| Vec::from_iter(parts).join("::"), String::from);
    let name = if name.is_empty() { "struct".into() } else { name };
    let words = qualifiers.chars().rev().map(|it| match it {
        'P' => " *",
        'K' => " const",
        _ => " volatile",
    });
    name + &String::from_iter(words)
}

/// The last word of each parameter in a kernel's definition. It is only for messages, so it knows
/// nothing of macros.
fn param_names<'t>(text: &'t str, kernel: &str) -> Option<Vec<&'t str>> {
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    let kernel = kernel.split('<').next()?.rsplit([':', '&']).next()?;
    let list = text.split("__global__").skip(1).find_map(|after| {
        let head = &after[..after.find(['{', ';']).filter(|&end| after[end..].starts_with('{'))?];
        let is_whole = |&(at, _): &(usize, _)| !head[..at].ends_with(is_word);
        let mut rests =
            head.match_indices(kernel).filter(is_whole).map(|it| &head[it.0 + kernel.len()..]);
        rests.find_map(|rest| Some(rest.trim_start().strip_prefix('(')?.rsplit_once(')')?.0))
    })?;
    let (mut names, mut last, mut depth, mut rest) = (Vec::new(), "", 0, list);
    while let Some(next) = rest.chars().next() {
        let len = match next {
            '/' if rest.starts_with("//") => rest.find('\n')?,
            '/' if rest.starts_with("/*") => rest.find("*/")? + 2,
            _ => rest.find(|it| !is_word(it)).unwrap_or(rest.len()).max(next.len_utf8()),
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
    Some([names, vec![last]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_read_from_its_mangled_name() {
        for (mangled, ty) in
            [("jE", "unsigned"), ("PKfE", "float const *"), ("N2ns4PairIiEEE", "ns::Pair")]
        {
            assert_eq!(demangle(mangled), ty);
        }
    }

    #[test]
    fn names_come_from_the_definition() {
        let text = "__global__ void k(int); __global__ void kk(int z) {}
            __global__ void __launch_bounds__(1) k(Pair<int, int> a, // b, c
                const float *, int c[3] /* , */) {}";
        assert_eq!(param_names(text, "ns::k<int>"), Some(vec!["a", "", "c"]));
    }
}
