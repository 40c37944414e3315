//! Finds the namespace of an `extern "C"` kernel, which its symbol does not tell.
//!
//! A function of C linkage is the same function in every namespace. So the source is compiled with
//! a conflicting declaration of the kernel, and the compiler's message quotes the qualified name of
//! the real one, whatever macro or header has opened its namespace. Only that name is read, and the
//! probe then shows whether it is right.

use std::collections::HashMap;

use super::{Compiler, Kernel, MOST_ATTEMPTS, marked_lines};

const NAMESPACE: &str = "__probe_scope";

/// Gives each kernel its qualified name, where the compiler tells it.
pub fn qualify(compiler: &Compiler<'_>, kernels: &mut [Kernel]) {
    let mut open = Vec::from_iter(kernels.iter_mut().filter(|kernel| kernel.has_c_linkage()));
    for _ in 0..MOST_ATTEMPTS {
        if open.is_empty() {
            return;
        }
        // The conflict is an error to NVRTC, and a warning to nvcc.
        let log = match compiler.compile_with(&conflicts(&open)) {
            Ok((_, warnings)) => warnings,
            Err(error) => error.to_string(),
        };
        let mut messages = HashMap::<_, Vec<_>>::new();
        for (index, line) in marked_lines(&log) {
            messages.entry(index).or_default().push(line);
        }
        let before = open.len();
        open.retain_mut(|kernel| {
            let Some(lines) = messages.get(&kernel.index) else { return true };
            if let Some(name) = lines.iter().find_map(|line| quoted_name(line, &kernel.symbol)) {
                kernel.name = name;
            }
            false
        });
        if open.len() == before {
            return;
        }
    }
}

fn conflicts(kernels: &[&mut Kernel]) -> String {
    let mut text = format!("namespace {NAMESPACE} {{ struct __other {{}};\n");
    for kernel in kernels {
        let symbol = &kernel.symbol;
        text += &kernel.marker();
        text += &format!("#undef {symbol}\nextern \"C\" __global__ void {symbol}(__other);\n");
    }
    text + "}\n"
}

/// The qualified name that ends in `symbol`, if a message quotes one. An unnamed namespace is left
/// out of it, as a look-up passes through that.
fn quoted_name(message: &str, symbol: &str) -> Option<String> {
    let mut quoted = message.split('"').skip(1).step_by(2);
    let name = quoted.find(|name| {
        let scope = name.strip_suffix(symbol);
        scope.is_some_and(|scope| scope.ends_with("::") && !scope.starts_with(NAMESPACE))
    })?;
    let named = name.split("::").filter(|part| !part.starts_with('<'));
    Some(Vec::from_iter(named).join("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_kernels_own_qualified_name_is_taken_from_a_message() {
        for (message, name) in [
            (r#"f(1): "a::v1::k" (2)"#, Some("a::v1::k")),
            (r#"f(1): "__probe_scope::k", "a::<unnamed>::b::k""#, Some("a::b::k")),
            (r#"f(1): "k" "a::kk" a::k"#, None),
        ] {
            assert_eq!(quoted_name(message, "k").as_deref(), name);
        }
    }
}
