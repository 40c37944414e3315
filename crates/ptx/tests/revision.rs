//! The revision of the pass follows its sources.

use std::path::Path;

use cuda_toolkit::revision;

#[test]
fn the_revision_is_that_of_the_present_sources() {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    assert_eq!(cuda_ptx::check::REVISION, revision::of(&sources).unwrap());
}
