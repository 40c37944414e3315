//! Hopper's tensor maps and clusters. Each block has the hardware copy a tile of a matrix to its
//! shared memory, adds the tile of its neighbour in the cluster, and has the sum copied back.

use cuda_rs::{Device, LaunchConfig, Result, Source, TensorIn, TensorInOut, TensorMap, Tiling};

const KERNEL: &str = r#"
    #include <cooperative_groups.h>
    #include <cuda/ptx>
    namespace ptx = cuda::ptx;

    struct alignas(64) TensorMap { unsigned long long opaque[16]; };

    extern "C" __global__ void pair_up(const __grid_constant__ TensorMap from,
                                       const __grid_constant__ TensorMap to) {
        __shared__ alignas(128) float tile[32][32], sum[32][32];
        __shared__ cuda::std::uint64_t arrived;
        const auto cluster = cooperative_groups::this_cluster();
        const int x = threadIdx.x, y = threadIdx.y, corner[] = {int(blockIdx.x * 32), int(blockIdx.y * 32)};

        if (x + y == 0) {
            ptx::mbarrier_init(&arrived, 1);
            ptx::fence_proxy_async();
            ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &arrived, sizeof tile);
            ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &from, corner, &arrived);
            while (!ptx::mbarrier_try_wait_parity(&arrived, 0)) {}
        }
        cluster.sync();
        sum[y][x] = tile[y][x] + *cluster.map_shared_rank(&tile[y][x], cluster.block_rank() ^ 1);
        ptx::fence_proxy_async();
        cluster.sync();
        if (x + y == 0) {
            ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &to, corner, sum);
            ptx::cp_async_bulk_commit_group();
            ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
        }
    }"#;
const WIDTH: usize = 256;
const HEIGHT: usize = 128;

fn main() -> Result<()> {
    let gpu = Device::fastest()?.context()?;
    let stream = gpu.stream()?;
    let matrix: Vec<f32> = (0..WIDTH * HEIGHT).map(|i| i as f32).collect();
    let tiling = Tiling::new(&[WIDTH, HEIGHT], &[32, 32]);
    let from = TensorMap::new(stream.upload(&matrix)?, &tiling)?;
    let mut to = TensorMap::new(stream.zeros(matrix.len())?, &tiling)?;

    let module = gpu.compile(Source::cuda(KERNEL))?;
    let pair_up = module.kernel::<(TensorIn<f32>, TensorInOut<f32>)>("pair_up")?;
    let config = LaunchConfig::new((WIDTH as u32 / 32, HEIGHT as u32 / 32), (32, 32)).cluster(2);
    // SAFETY: the tiles have the kernel's size, each block writes its own, and a cluster has two.
    unsafe { stream.launch(&pair_up, config, (&from, &mut to)) }?;

    let sums = stream.download(&to)?;
    assert!(sums.iter().enumerate().all(|(i, &sum)| sum == matrix[i] + matrix[i ^ 32]));
    println!("all {} sums of neighbouring tiles are right", sums.len());
    Ok(())
}
