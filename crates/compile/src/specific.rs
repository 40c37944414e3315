//! The suffixes of architecture names, which tie code to fewer GPUs.

/// The suffix of code that may use instructions which later GPUs lack. Such code, even as PTX, runs
/// only on the GPUs that its suffix names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Specific {
    /// `f`, as in `sm_100f`: that compute capability and the later ones of its family, such as
    /// 10.3. It needs compute capability 10.0 and CUDA 12.9.
    Family,
    /// `a`, as in `sm_90a`: that compute capability alone. It needs 9.0 and CUDA 12.
    Architecture,
}

impl Specific {
    /// The letter that follows the number in an architecture's name, if there is one.
    pub(crate) fn suffix(specific: Option<Self>) -> &'static str {
        match specific {
            None => "",
            Some(Self::Family) => "f",
            Some(Self::Architecture) => "a",
        }
    }
}
