//! Relabels textual IR 2.0 as IR 1.5, so that the libNVVM of CUDA 11 accepts it. That is valid
//! because IR 2.0 only removed features.

use super::layout::without_comment;

/// The id of a new metadata node for the version. The old node stays, as other metadata may use it.
const NODE: &str = "!2000000000";

/// The text labelled as IR 1.5, if it is labelled 2.0. Its lines keep their numbers.
pub(super) fn as_version_1(ir: &[u8]) -> Option<Vec<u8>> {
    let mut lines: Vec<&[u8]> = ir.split(|&byte| byte == b'\n').collect();
    let definition = |name: &str| {
        let mut metadata = lines.iter().enumerate();
        metadata.find_map(|(index, line)| Some((index, items(line, name)?)))
    };
    let (index, nodes) = definition("!nvvmir.version")?;
    // A linked module has one node for each input. A node may end with the debug info's version.
    let rests = nodes.iter().map(|node| match &definition(node)?.1[..] {
        [major, minor, rest @ ..] if major == "i32 2" && minor == "i32 0" => Some(rest.to_vec()),
        _ => None,
    });
    let rest = rests.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(Vec::len)?;
    let version = [vec!["i32 1, i32 5".into()], rest].concat().join(", ");
    let line = format!("!nvvmir.version = !{{{NODE}}} {NODE} = !{{{version}}}");
    lines[index] = line.as_bytes();
    Some(lines.join(&b'\n'))
}

/// The items of a line that is `name = !{…}` and nothing else.
fn items(line: &[u8], name: &str) -> Option<Vec<String>> {
    let rest = line.trim_ascii_start().strip_prefix(name.as_bytes())?;
    let code = std::str::from_utf8(without_comment(rest)).ok()?;
    let list = code.trim().strip_prefix('=')?.trim_start().strip_prefix("!{")?.strip_suffix('}')?;
    let tidy = |item: &str| Vec::from_iter(item.split_whitespace()).join(" ");
    (!list.contains('}')).then(|| list.split(',').map(tidy).collect())
}

#[cfg(test)]
mod tests {
    fn relabelled(ir: &str) -> Option<String> {
        super::as_version_1(ir.as_bytes()).map(|ir| String::from_utf8(ir).unwrap())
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
