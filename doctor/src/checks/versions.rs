//! Checks that the driver is new enough for the code that the toolkit produces.

use cuda_rs::Version;

use crate::report::Outcome;

pub fn check(toolkit: Option<Version>, driver: Option<Version>) -> Outcome {
    match (toolkit, driver) {
        (None, _) => Outcome::Skipped("needs a toolkit"),
        (_, None) => Outcome::Skipped("needs a driver"),
        (Some(toolkit), Some(driver)) if driver.major < toolkit.major => {
            let upgrade = format!("Upgrade the driver to one for CUDA {toolkit}");
            Outcome::failed(
                format!("the driver ({driver}) is too old for the toolkit ({toolkit})"),
                match driver.major {
                    // No supported toolkit is that old.
                    ..11 => format!("{upgrade}."),
                    major => format!("{upgrade}, or set CUDA_HOME to a {major}.x toolkit."),
                },
            )
        }
        (Some(toolkit), Some(driver)) if driver < toolkit => Outcome::Passed(format!(
            "the driver ({driver}) runs the toolkit's ({toolkit}) machine code, but not its PTX"
        )),
        (Some(toolkit), Some(driver)) => {
            Outcome::Passed(format!("the driver ({driver}) supports the toolkit ({toolkit})"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_driver(major: u32, minor: u32) -> Outcome {
        check(Some(Version::new(12, 4)), Some(Version::new(major, minor)))
    }

    #[test]
    fn only_an_older_major_version_is_too_old() {
        let outcomes = [on_driver(11, 8), on_driver(12, 0), on_driver(12, 4), on_driver(13, 0)];
        assert_eq!(outcomes.each_ref().map(Outcome::status), ["failed", "ok", "ok", "ok"]);
        assert_eq!(outcomes.map(|o| o.detail().contains("PTX")), [false, true, false, false]);
    }

    #[test]
    fn an_older_toolkit_is_offered_only_if_one_is_supported() {
        assert!(on_driver(11, 8).remedy().unwrap().contains("11.x toolkit"));
        assert!(!on_driver(10, 2).remedy().unwrap().contains("toolkit"));
    }
}
