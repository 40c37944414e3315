//! Relabels textual IR 2.0 as IR 1.5, so that the libNVVM of CUDA 11 accepts it. That is valid
//! because IR 2.0 only removed features.

use std::collections::{BTreeSet, HashMap};

use super::layout::without_comment;

/// The id of a new metadata node for the version. The old node stays, as other metadata may use it.
const NODE: &str = "!2000000000";

/// The text labelled as IR 1.5, if it is labelled 2.0. Its lines keep their numbers.
pub(super) fn as_version_1(ir: &[u8]) -> Option<Vec<u8>> {
    let mut lines: Vec<&[u8]> = ir.split(|&byte| byte == b'\n').collect();
    // The lines are read backwards, so that the first definition of a name is the one that stays.
    let numbered = lines.iter().enumerate().rev();
    let definitions: HashMap<_, _> = numbered
        .filter_map(|(index, line)| definition(line).map(|(name, items)| (name, (index, items))))
        .collect();
    let &(index, ref nodes) = definitions.get("!nvvmir.version")?;
    // A linked module has one node for each input. A node may end with the debug info's version.
    let nodes = BTreeSet::from_iter(nodes).into_iter();
    let rests = nodes.map(|node| match &definitions.get(node.as_str())?.1[..] {
        [major, minor, rest @ ..] if major == "i32 2" && minor == "i32 0" => Some(rest.to_vec()),
        _ => None,
    });
    let rest = rests.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(Vec::len)?;
    let version = [vec!["i32 1, i32 5".into()], rest].concat().join(", ");
    let line = format!("!nvvmir.version = !{{{NODE}}} {NODE} = !{{{version}}}");
    lines[index] = line.as_bytes();
    Some(lines.join(&b'\n'))
}

/// The name and the items of a line that is `name = !{…}` and nothing else.
fn definition(line: &[u8]) -> Option<(&str, Vec<String>)> {
    let (name, value) = std::str::from_utf8(without_comment(line)).ok()?.split_once('=')?;
    let list = value.trim().strip_prefix("!{")?.strip_suffix('}')?;
    let tidy = |item: &str| Vec::from_iter(item.split_whitespace()).join(" ");
    (!list.contains('}')).then(|| (name.trim(), list.split(',').map(tidy).collect()))
}

#[cfg(test)]
mod tests {
    fn relabelled(ir: &str) -> Option<String> {
        super::as_version_1(ir.as_bytes()).map(|ir| String::from_utf8(ir).unwrap())
    }

    #[test]
    fn very_many_version_nodes_are_read() {
        let list = Vec::from_iter((0..50_000).map(|n| format!("!{n}")));
        let nodes: String =
            list.iter().map(|name| format!("{name} = !{{i32 2, i32 0}}\n")).collect();
        let ir = relabelled(&format!("{nodes}!nvvmir.version = !{{{}}}", list.join(", ")));
        assert!(ir.unwrap().ends_with("!2000000000 = !{i32 1, i32 5}"));
    }

    #[test]
    fn only_the_label_of_version_2_0_changes() {
        let nodes =
            "!12 = !{i32 7}\n!1 = !{i32 2, i32 0}\n!2=!{ i32  2,i32 0, i32 3, i32 1 } ; é\n";
        let label = "!nvvmir.version = !{!2000000000} !2000000000 = !{i32 1, i32 5, i32 3, i32 1}";
        assert_eq!(
            relabelled(&format!(" !nvvmir.version = !{{!1, !2}}\n{nodes}")),
            Some(format!("{label}\n{nodes}"))
        );
        for list in ["!{!12}", "!{!1, !12}", "!{!3}", "!{}", "!{!1} !3 = !{!1}"] {
            assert_eq!(relabelled(&format!("!nvvmir.version = {list}\n{nodes}")), None, "{list}");
        }
        assert_eq!(relabelled(&format!("; !nvvmir.version = !{{!1}}\n{nodes}")), None);
    }
}
