//! What to say when a name finds no kernel or global of a module, or finds several.

/// How many names a message lists.
const SHOWN: usize = 10;

pub(super) fn kernels_instead(name: &str, known: &[String]) -> String {
    // Those that differ only in their namespace, template arguments or parameters come first.
    let wanted = unqualified(name);
    let mut known = known.to_vec();
    known.sort_by_key(|other| unqualified(other) != wanted);
    let has_namesake = known.first().is_some_and(|other| unqualified(other) == wanted);
    let rule = if has_namesake {
        Some(
            "A C++ kernel's name has its namespaces and all its template arguments, with no \
             typedef. `Source::instantiate` adds an instance, under any spelling",
        )
    } else if name.contains('<') || known.is_empty() {
        Some(
            "A template has only the instances that its source uses, or `Source::instantiate` adds",
        )
    } else {
        None
    };
    instead(name, &known, rule)
}

pub(super) fn one_of(candidates: &[String]) -> String {
    let shown = Vec::from_iter(candidates.iter().take(SHOWN).map(|name| format!("{name:?}")));
    let more =
        if candidates.len() > SHOWN { " or another that `Module::kernels` lists" } else { "" };
    shown.join(" or ") + more
}

pub(super) fn globals_instead(name: &str, known: &[String]) -> String {
    let rule = "A C++ variable in a namespace or a template is found only by a name that is given \
                to `Source::instantiate`, as in \"&space::name\"";
    instead(name, known, is_mangled_in(name, known).then_some(rule))
}

fn instead(name: &str, known: &[String], rule: Option<&str>) -> String {
    let is_same = |other: &&String| other.trim_start_matches('&') == name.trim_start_matches('&');
    if let Some(spelled) = known.iter().find(is_same).filter(|&other| other != name) {
        return format!(". Look it up as {spelled:?}");
    }
    let shown = known[..known.len().min(SHOWN)].join(", ");
    let more = if known.len() > SHOWN { " and more" } else { "" };
    let list = if known.is_empty() { String::new() } else { format!(". It has {shown}{more}") };
    list + &rule.map(|rule| format!(". {rule}")).unwrap_or_default()
}

/// Whether one of `known` may be the mangled form of `name`.
fn is_mangled_in(name: &str, known: &[String]) -> bool {
    known.iter().any(|symbol| symbol.starts_with("_Z") && symbol.contains(unqualified(name)))
}

/// The `scale` of `math::scale<float>(float *)`.
fn unqualified(name: &str) -> &str {
    let path = name.split(['<', '(']).next().unwrap_or(name);
    path.rsplit([':', '&']).next().unwrap_or(path)
}
