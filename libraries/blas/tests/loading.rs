//! A machine with the library, and one without.

use cuda_blas::*;

#[test]
fn the_library_loads_or_the_error_says_what_to_install() {
    match library() {
        Ok(found) => assert!(found.version[0] >= 2 && found.path.file_name().is_some()),
        Err(error) => {
            let message = error.to_string();
            assert!(matches!(error, Error::NoLibrary { .. }) && message.contains("pip install"));
            let gpu = cuda_rs::Device::get(0).unwrap().context().unwrap();
            assert_eq!(Blas::new(&gpu).map(drop).unwrap_err().to_string(), message);
        }
    }
}
