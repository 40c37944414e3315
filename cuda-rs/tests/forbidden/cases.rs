//! What the types forbid. As it stands this compiles. With `--cfg forbidden`, each statement under
//! that attribute must give the error named beside it, and nothing else may give any.
#![allow(unused, clippy::all, clippy::undocumented_unsafe_blocks)]

use cuda_rs::*;

struct Given {
    stream: Stream,
    config: LaunchConfig,
    copy: Kernel<(In<u32>, Out<u32>)>,
    update: Kernel<(InOut<u32>, f32)>,
    share: Kernel<(Atomic<u32>,)>,
    untyped: Kernel<Untyped>,
    device: DeviceBuffer<u32>,
    other: DeviceBuffer<u32>,
    floats: DeviceBuffer<f32>,
    uninit: UninitBuffer<u32>,
    host: HostBuffer<u32>,
    global: Global<u32>,
}

unsafe fn arguments_have_the_parameters_types(mut g: Given) {
    unsafe {
        g.stream.launch(&g.copy, g.config, (&g.device, &mut g.uninit));
        #[cfg(forbidden)] // E0271
        g.stream.launch(&g.copy, g.config, (&g.floats, &mut g.other));
        #[cfg(forbidden)] // E0277
        g.stream.launch(&g.copy, g.config, (&g.device, &g.other));
        #[cfg(forbidden)] // E0277
        g.stream.launch(&g.copy, g.config, (&g.device,));
        #[cfg(forbidden)] // E0277
        g.stream.launch(&g.copy, g.config, (&[1u32], &mut g.other));
        #[cfg(forbidden)] // E0277
        g.stream.launch(&g.copy, g.config, (0u64, &mut g.other));
        #[cfg(forbidden)] // E0277
        g.stream.launch(&g.update, g.config, (&mut g.device, 1.0f64));
        #[cfg(forbidden)] // E0277
        g.stream.launch(&g.share, g.config, (&g.host,));
        #[cfg(forbidden)] // E0277
        g.stream.launch(&g.untyped, g.config, &ArgList::new());
    }
}

unsafe fn uninitialised_memory_cannot_be_read(mut g: Given) {
    #[cfg(forbidden)] // E0277
    g.stream.download(&g.uninit);
    #[cfg(forbidden)] // E0277
    let _ = unsafe { g.stream.launch(&g.copy, g.config, (&g.uninit, &mut g.other)) };
    #[cfg(forbidden)] // E0277
    let _ = unsafe { g.stream.launch(&g.update, g.config, (&mut g.uninit, 1.0)) };
}

fn elements_are_plain_data_and_host_memory_needs_a_view(mut g: Given) {
    #[cfg(forbidden)] // E0277
    g.stream.zeros::<bool>(1);
    #[cfg(forbidden)] // E0277
    g.stream.alloc::<&u32>(1);
    #[cfg(forbidden)] // E0608
    let _ = g.host[0];
    #[cfg(forbidden)] // E0614
    let _ = *g.global;
    #[cfg(forbidden)] // E0277
    g.stream.fill(&mut g.device.slice(..).unwrap(), 0);
}

fn running_or_trusting_code_is_unsafe(mut g: Given) {
    #[cfg(forbidden)] // E0133
    g.stream.launch(&g.update, g.config, (&mut g.device, 1.0));
    #[cfg(forbidden)] // E0133
    g.stream.context().load_image(b"");
    #[cfg(forbidden)] // E0133
    g.uninit.assume_init();
}

unsafe fn a_written_buffer_has_no_alias(mut g: Given) {
    #[cfg(forbidden)] // E0502
    let _ = unsafe { g.stream.launch(&g.copy, g.config, (&g.device, &mut g.device)) };
    #[cfg(forbidden)] // E0502
    g.stream.copy(&g.other, &mut g.other);
}

fn a_view_excludes_writes(mut g: Given) {
    let view = g.host.read().unwrap();
    g.stream.copy(&g.host, &mut g.device);
    #[cfg(forbidden)] // E0502
    g.stream.copy(&g.device, &mut g.host);
    view[0];
}

fn a_mutable_view_excludes_reads(mut g: Given) {
    let view = g.host.write().unwrap();
    #[cfg(forbidden)] // E0502
    g.stream.copy(&g.host, &mut g.device);
    view[0];
}

fn atomics_exclude_other_views(mut g: Given) {
    let atomics = g.host.atomics().unwrap();
    #[cfg(forbidden)] // E0502
    g.host.read();
    atomics.len();
}

fn a_slice_or_a_list_does_not_outlive_its_buffer(mut g: Given) {
    let (slice, mut list) = (g.device.slice(..).unwrap(), ArgList::new());
    list.in_out(&mut g.other);
    #[cfg(forbidden)] // E0505
    drop(g.device);
    #[cfg(forbidden)] // E0505
    drop(g.other);
    (slice, list);
}

fn a_capture_takes_no_borrowed_slice(mut g: Given) {
    let gpu = g.stream.context();
    #[cfg(forbidden)] // E0277
    gpu.capture(|capture| capture.copy(&[1u32], &mut g.device));
}

fn a_replay_is_unsafe(g: Given, mut graph: Graph) {
    #[cfg(forbidden)] // E0133
    g.stream.replay(&mut graph);
}

fn a_callback_borrows_nothing(g: Given) {
    let local = 1;
    #[cfg(forbidden)] // E0373
    g.stream.callback(|| _ = local + 1);
}

fn a_loan_is_a_borrow(mut g: Given) {
    #[cfg(forbidden)] // E0502
    g.stream.lend((&g.device, &mut g.device), drop);
}

fn uninitialised_memory_is_not_lent_to_read(g: Given) {
    #[cfg(forbidden)] // E0277
    g.stream.lend(&g.uninit, drop);
}

fn a_split_buffer_is_gone(g: Given) {
    let parts = g.device.split_at(1);
    #[cfg(forbidden)] // E0382
    g.device.len();
}

fn only_memory_that_is_owned_is_registered(g: Given) {
    let mut local = [0u32];
    #[cfg(forbidden)] // E0597
    g.stream.context().register(&mut local);
}

unsafe fn a_map_of_a_slice_is_not_written(g: Given, kernel: Kernel<(TensorInOut<u32>,)>) {
    let mut map = TensorMap::new(g.device.slice(..).unwrap(), &Tiling::new(&[4], &[4])).unwrap();
    #[cfg(forbidden)] // E0277
    let _ = unsafe { g.stream.launch(&kernel, g.config, (&mut map,)) };
}

fn what_others_share_is_unsafe(g: Given) {
    #[cfg(forbidden)] // E0133
    g.stream.context().shared::<u8>(1);
    #[cfg(forbidden)] // E0133
    g.stream.adopt_memory::<u8, _>(1, 1, ());
}

fn bytes_cannot_pass_for_embedded_kernels() {
    #[cfg(forbidden)] // E0133
    Embedded::__from_build_script(b"forged");
}

struct Impostor;

#[cfg(forbidden)] // E0277
impl MemoryMut for Impostor {}
#[cfg(forbidden)] // E0277
impl Param for Impostor {}
#[cfg(forbidden)] // E0277
impl Arg<Impostor> for u64 {}

trait ReadOnly: Memory<Element = u32> {}

#[cfg(forbidden)] // E0277
impl MemoryMut for dyn ReadOnly {}

fn shareable<T: Send + Sync>() {}

fn main() {
    shareable::<(Pool, Partition, Texture<u8>, GrowableBuffer<u8>, TensorMap<DeviceBuffer<u8>>)>();
    shareable::<(Given, Graph, Done, Context, Module, Event, Error, Slice<u8>, Atomics<u32>)>();
}

fn llvm_ir_is_vouched_for() {
    Source::cuda("");
    #[cfg(forbidden)] // E0133
    Source::nvvm_ir("");
    #[cfg(forbidden)] // E0133
    Source::nvvm_ir_file("k.bc");
}
