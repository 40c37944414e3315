//! Reads a parameter from the mangled name of the variable that the probe makes for it.

use cuda_ptx::check::{Param, Value};

use crate::names::built_in;

/// The kernel's and the parameter's index, and the parameter, from a symbol of `__probe_param`.
pub fn param(symbol: &str) -> Option<((usize, usize), Param)> {
    let (_, mut rest) = symbol.split_once("__probe_paramI")?;
    let mut numbers = [0; 5];
    for number in &mut numbers {
        let digits;
        (digits, rest) = rest.strip_prefix("Li")?.split_once('E')?;
        *number = digits.parse().ok()?;
    }
    let [kernel, index, value, size, align] = numbers;
    let value = Value::numbered(value)?;
    let param = Param { name: String::new(), value, ty: demangle(rest), size, align };
    Some(((kernel, index), param))
}

/// The type at the start of a mangled name, without the arguments of a template.
fn demangle(mut rest: &str) -> String {
    let qualifiers = &rest[..rest.len() - rest.trim_start_matches(['P', 'K', 'V']).len()];
    let is_nested = rest[qualifiers.len()..].starts_with('N');
    rest = &rest[qualifiers.len() + usize::from(is_nested)..];
    let built_in = built_in(rest);
    let parts = std::iter::from_fn(|| {
        let (digits, after) = rest.split_at(rest.find(|next: char| !next.is_ascii_digit())?);
        let part;
        (part, rest) = after.split_at_checked(digits.parse().ok()?)?;
        Some(part)
    });
    let name = built_in.map_or_else(|| Vec::from_iter(parts).join("::"), |(name, _)| name.into());
    let name = if name.is_empty() { "struct".into() } else { name };
    let words = qualifiers.chars().rev().map(|letter| match letter {
        'P' => " *",
        'K' => " const",
        _ => " volatile",
    });
    name + &String::from_iter(words)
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
}
