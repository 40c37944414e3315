//! Converts the errors of `cuda-compile` to the variants of the same names.

use cuda_compile::Error as CompileError;

use super::Error;

impl From<CompileError> for Error {
    fn from(error: CompileError) -> Self {
        use CompileError::*;
        match error {
            Outdated { what, part, version, .. } => Self::Outdated { what, part, version },
            File { path, error, .. } => Self::File { path, error },
            InvalidImage { reason, .. } => Self::InvalidImage { reason },
            NoCompiler { compiler, reason, .. } => Self::NoCompiler { compiler, reason },
            TargetTooOld { compiler, target, oldest, .. } => {
                Self::TargetTooOld { compiler, target, oldest }
            }
            TargetTooNew { target, newest, .. } => Self::TargetTooNew { target, newest },
            Compile { call, status, log, hint, .. } => Self::Compile { call, status, log, hint },
            DriverTooOld { toolkit, driver, .. } => Self::DriverTooOld { toolkit, driver },
            Undefined { names, .. } => Self::Undefined { names },
            // The message of `InvalidArgument` is its reason. A variant of a later release of
            // `cuda-compile` keeps its message in the same way.
            other => Self::invalid(other.to_string()),
        }
    }
}

#[cfg(all(test, feature = "nvrtc"))]
mod tests {
    use super::*;
    use crate::{Cache, ComputeCapability, Program, Source, Target, Version};

    #[test]
    fn each_error_keeps_its_variant_and_its_message() {
        let sm = |major| Target::from(ComputeCapability::new(major, 0));
        let program = |text: &str| Program::new(Source::cuda(text)).cache(Cache::off());
        let valid = program("__device__ int x;");
        let undefined = program("__device__ void gone(); __global__ void k() { gone(); }");
        macro_rules! assert_kept {
            ($result:expr, $variant:ident) => {
                let error: CompileError = $result.unwrap_err();
                let message = error.to_string();
                let converted = Error::from(error);
                assert!(matches!(converted, Error::$variant { .. }), "{message}");
                assert_eq!(converted.to_string(), message);
            };
        }
        assert_kept!(Source::file("k.ll"), InvalidArgument);
        assert_kept!(Source::file("/no/such.cu"), File);
        assert_kept!(program("").compile(sm(8)), InvalidImage);
        assert_kept!(program("mistake").compile(sm(8)), Compile);
        assert_kept!(undefined.compile(sm(8)), Undefined);
        assert_kept!(valid.compile(sm(3)), TargetTooOld);
        assert_kept!(valid.compile(sm(8).driver(Version::new(10, 0))), DriverTooOld);
        assert_kept!(valid.clone().max_registers(32).compile(sm(99)), TargetTooNew);
        if cuda_toolkit::Toolkit::find().unwrap().version() < Version::new(12, 9) {
            assert_kept!(valid.clone().family_specific().compile(sm(10)), Outdated);
        }
        if !cfg!(linker) {
            assert_kept!(valid.link(Source::cuda("__device__ int y;")).compile(sm(8)), NoCompiler);
        }
    }
}
