//! A context's limits.

use cuda_rs::*;

#[test]
fn each_limit_is_set_alone_and_for_one_context() -> Result<()> {
    use Limit::*;

    let (gpu, other) = (Device::get(0)?.create_context()?, Device::get(0)?.create_context()?);
    let limits = [StackBytes, HeapBytes, PrintfBytes, PendingLaunches];
    let all = |gpu: &Context| limits.map(|limit| gpu.limit(limit).unwrap());
    let defaults = all(&other);
    for (index, limit) in limits.into_iter().enumerate() {
        gpu.set_limit(limit, 2 * defaults[index])?;
        let now = all(&gpu);
        assert!(now[index] >= 2 * defaults[index] && now[index] > 0, "{limit:?}: {now:?}");
        assert_eq!(now[index + 1..], defaults[index + 1..], "{limit:?}");
    }
    assert_eq!(all(&other), defaults);
    assert_fails!(gpu.set_limit(StackBytes, 1 << 30), InvalidArgument, "StackBytes", "so large");
    Ok(())
}
