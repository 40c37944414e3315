use cuda_rs::*;

use crate::common::{ONE, Rig, record_launch};

const KERNELS: &str = r#"
    extern "C" __global__ void fetch(cudaTextureObject_t from, int at, short2 *to) {
        *to = tex1Dfetch<short2>(from, at);
    }
    extern "C" __global__ void sample(cudaTextureObject_t from, float x, float y, float *to) {
        *to = tex2D<float>(from, x, y);
    }"#;

#[test]
#[ignore = "needs a real GPU"]
fn a_linear_texture_is_ordered_and_kept_as_a_buffer_is() -> Result<()> {
    let rig = Rig::new()?;
    let (module, other) = (rig.gpu.compile(Source::cuda(KERNELS))?, rig.gpu.stream()?);
    let fetch = module.kernel::<(Sampled<[i16; 2]>, i32, Out<[i16; 2]>)>("fetch")?;
    let (mut buffer, mut to) = (rig.stream.zeros(8)?, other.zeros(1)?);
    rig.stall(&rig.stream)?;
    rig.stream.fill(&mut buffer.slice_mut(5..)?, [-3, 4])?;
    let texture = Texture::linear(buffer)?;

    let untyped = module.kernel::<Untyped>("fetch")?;
    // SAFETY: the kernel fetches one element, and writes one.
    unsafe {
        other.launch(&untyped, ONE(), ArgList::new().texture(&texture).value(5).in_out(&mut to))
    }?;
    assert_eq!(other.download(&to)?, [[-3, 4]]);

    let (mut graph, _) =
        rig.gpu.record(|stream| record_launch(stream, &fetch, ONE(), (&texture, 4, &mut to)))?;
    drop(texture);
    // SAFETY: as above.
    unsafe { other.replay(&mut graph) }?;
    assert_eq!(other.download(&to)?, [[0, 0]]);
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_pitched_texture_is_sampled_as_asked() -> Result<()> {
    let Rig { gpu, stream, .. } = Rig::new()?;
    let sample = gpu
        .compile(Source::cuda(KERNELS))?
        .kernel::<(Sampled<u8>, f32, f32, Out<f32>)>("sample")?;
    let (pitch, floats) = (gpu.device().pitch_for::<u8>(2)?, Sampling::new().as_float());
    let mut to = stream.zeros(1)?;
    for (sampling, (x, y), expected) in [
        (floats, (1.2, 0.7), 0.2),
        (floats, (9.0, 9.0), 1.0),
        (floats.interpolated(), (1.0, 1.0), 0.4),
        (floats.normalized(Edge::Clamp), (1.25, 0.75), 1.0),
        (floats.normalized(Edge::Wrap), (1.25, 0.75), 0.4),
        (floats.normalized(Edge::Mirror), (1.75, 1.25), 0.4),
        (floats.normalized(Edge::Border), (1.25, 0.75), 0.0),
    ] {
        let mut image = Texture::pitched(stream.zeros(2 * pitch.row())?, pitch, (2, 2), sampling)?;
        stream.copy_pitched((&[0, 51, 102, 255], Pitch::rows(2)), (&mut image, pitch), (2, 2))?;
        // SAFETY: the kernel samples once, and writes one element.
        unsafe { stream.launch(&sample, ONE(), (&image, x, y, &mut to)) }?;
        let got = stream.download(&to)?[0];
        assert!((got - expected).abs() < 0.005, "{sampling:?}: {got}");
    }

    let bytes = |pitch, size, sampling| {
        Ok::<_, Error>(Texture::pitched(stream.zeros::<u8>(1024)?, pitch, size, sampling)?)
    };
    assert_fails!(bytes(pitch, (2, 3), floats), OutOfRange);
    assert_fails!(bytes(Pitch::rows(3), (2, 2), floats), InvalidArgument, "multiple of");
    assert_fails!(bytes(pitch, (2, 2), Sampling::new().interpolated()), InvalidArgument, "floats");
    assert_fails!(Texture::linear(stream.zeros::<f64>(1)?), InvalidArgument, "f64");
    assert_fails!(
        Texture::linear(stream.zeros::<u8>(9)?.split_at(1)?.1),
        InvalidArgument,
        "aligned"
    );
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_texture_has_its_buffers_failure_and_passes_it_on() -> Result<()> {
    let Rig { gpu, stream, .. } = Rig::new()?;
    let module = gpu.compile(Source::cuda(KERNELS))?;
    let sample = module.kernel::<(Sampled<[i16; 2]>, i32, Out<[i16; 2]>)>("fetch")?;
    let source = FailureSource::new(|_| Some(std::sync::Arc::new(std::fmt::Error)));
    let mut buffer = stream.zeros(8)?;
    let mut to = stream.zeros(1)?;
    stream.lend_fallible(&source, &mut buffer, |_| ())?;
    let texture = Texture::linear(buffer)?;
    // SAFETY: the kernel fetches one element, and writes one.
    unsafe { stream.launch(&sample, ONE(), (&texture, 0, &mut to)) }?;
    assert_fails!(stream.download(&to), Library);
    assert_fails!(stream.download(&texture), Library);
    Ok(())
}
