//! What to say when a module has no kernel or global of the name that was asked for.

pub(super) fn kernels_instead(name: &str, known: &[String]) -> String {
    let rule = "A C++ kernel keeps its name only if it is `extern \"C\"`, or is given to \
                `Source::instantiate`";
    instead(name, known, (known.is_empty() || is_mangled_in(name, known)).then_some(rule))
}

pub(super) fn globals_instead(name: &str, known: &[String]) -> String {
    let rule = "A C++ variable in a namespace or a template is found only by a name that is given \
                to `Source::instantiate`, as in \"&space::name\"";
    instead(name, known, is_mangled_in(name, known).then_some(rule))
}

fn instead(name: &str, known: &[String], rule: Option<&str>) -> String {
    const SHOWN: usize = 10;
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
    let plain = name.split('<').next().and_then(|path| path.rsplit([':', '&']).next());
    known.iter().any(|symbol| symbol.starts_with("_Z") && symbol.contains(plain.unwrap_or(name)))
}
