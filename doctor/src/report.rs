//! The results of the checks, as plain data that `screen` and `json` render.

use std::path::PathBuf;

use cuda_rs::{ComputeCapability, Version};
use cuda_toolkit::Toolkit;

#[derive(Debug)]
pub struct Report {
    /// The version of the headers that this program was built with.
    pub built_with: Version,
    pub toolkit: Option<&'static Toolkit>,
    pub driver: Option<Driver>,
    pub devices: Vec<Device>,
    pub libraries: Vec<Library>,
    pub checks: Vec<(&'static str, Outcome)>,
}

/// A library that was loaded under the driver's name. A stub has no version.
#[derive(Debug)]
pub struct Driver {
    pub path: Option<PathBuf>,
    pub version: Option<Version>,
}

#[derive(Debug)]
pub struct Device {
    pub ordinal: usize,
    pub name: String,
    pub capability: ComputeCapability,
    pub memory: usize,
    pub picked: bool,
}

/// A library that only some programs need, so that its absence is no failure.
#[derive(Debug)]
pub struct Library {
    pub name: &'static str,
    /// Its version and its path, or why it did not load and what to install.
    pub found: Result<(String, PathBuf), String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed(String),
    Failed {
        detail: String,
        remedy: String,
    },
    /// The check depends on one that failed, or on headers that the build did not have.
    Skipped(&'static str),
}

impl Report {
    pub fn failures(&self) -> usize {
        self.checks.iter().filter(|(_, outcome)| outcome.remedy().is_some()).count()
    }
}

impl Outcome {
    pub fn failed(detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Failed { detail: detail.into(), remedy: remedy.into() }
    }

    pub fn status(&self) -> &'static str {
        match self {
            Self::Passed(_) => "ok",
            Self::Failed { .. } => "failed",
            Self::Skipped(_) => "skipped",
        }
    }

    pub fn detail(&self) -> &str {
        match self {
            Self::Passed(detail) | Self::Failed { detail, .. } => detail,
            Self::Skipped(detail) => detail,
        }
    }

    pub fn remedy(&self) -> Option<&str> {
        match self {
            Self::Failed { remedy, .. } => Some(remedy),
            _ => None,
        }
    }
}
