//! Checks that the bindings and the C compiler agree.

use cuda_rs::Version;

use crate::abi::Fact;
use crate::report::Outcome;

/// How many differences to list. One wrong type can cause hundreds.
const MAX_SHOWN: usize = 5;

pub fn check(facts: &[Fact], headers: Version) -> Outcome {
    let wrong: Vec<_> = facts.iter().filter(|fact| !fact.agrees()).collect();
    let all = facts.len();
    if wrong.is_empty() {
        return Outcome::Passed(format!(
            "Rust and C agree on {all} facts of the {headers} headers"
        ));
    }
    let count = wrong.len();
    let mut lines =
        vec![format!("Rust and C differ on {count} of {all} facts of the {headers} headers:")];
    lines.extend(wrong.iter().take(MAX_SHOWN).map(|fact| format!("  {fact}")));
    lines.extend((count > MAX_SHOWN).then(|| format!("  and {} more", count - MAX_SHOWN)));
    Outcome::failed(
        lines.join("\n"),
        "Rebuild after `cargo clean`, with CFLAGS and BINDGEN_EXTRA_CLANG_ARGS unset.\n\
         If they still differ, report it to cuda-rs.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_fails_and_the_first_few_are_shown() {
        let fact = |rust: &str| Fact { subject: "size", c: "8".into(), rust: Some(rust.into()) };
        let facts = ["8", "1", "2", "3", "4", "5", "6", "7"].map(fact);
        assert_eq!(check(&facts[..1], Version::new(12, 0)).status(), "ok");
        let outcome = check(&facts, Version::new(12, 0));
        assert_eq!(outcome.status(), "failed");
        assert!(outcome.detail().contains("7 of 8 facts"), "{outcome:?}");
        assert!(outcome.detail().ends_with("size: 8 in C, 5 in Rust\n  and 2 more"), "{outcome:?}");
    }
}
