//! A machine with the library, and one without.

use cuda_nccl::*;

#[test]
fn the_library_loads_or_the_error_says_what_to_install() {
    match library() {
        Ok(found) => assert!(found.version[0] >= 2 && found.path.file_name().is_some()),
        Err(error) => {
            let message = error.to_string();
            assert!(matches!(error, Error::NoLibrary { .. }) && message.contains("pip install"));
            assert_eq!(UniqueId::new().map(drop).unwrap_err().to_string(), message);
        }
    }
}
