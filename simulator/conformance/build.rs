//! Sets the `cfg` flags that skip the cases which this toolkit cannot compile as they were
//! recorded.

use cuda_toolkit::{Error, Toolkit, Version};

fn main() -> Result<(), Error> {
    let version = Toolkit::find_for_build()?.version();
    for (cfg, holds) in [
        ("cuda_12_9", version >= Version::new(12, 9)),
        ("recorded_toolkit", version == Version::new(13, 0)),
    ] {
        if holds {
            println!("cargo::rustc-cfg={cfg}");
        }
    }
    Ok(())
}
