//! A seeded generator of kernels that try to escape from their arguments, and a rig that sees it.

use cuda_rs::*;
use fastrand::Rng;

/// What all memory holds that a kernel must not touch.
const SECRET: u32 = 0x5e5e_5e5e;
/// The elements of `in` and `out`, and those of the guards on each side.
const LEN: usize = 100;
const GUARD: usize = 1024;

pub type Params = (In<u32>, InOut<u32>, In<u64>, InOut<u32>, u64, i64, [u32; 8]);

pub fn config() -> LaunchConfig {
    LaunchConfig::new(2, 64).shared_bytes(128)
}

/// `one` and `t` keep the compiler from seeing that an index is wild. Where it sees that anyway, it
/// may take a value for anything, so the test for the secret is hidden from it.
const PRELUDE: &str = r#"
typedef unsigned u32;
typedef long long i64;
struct Big { u32 a[8]; };
__device__ u32 variable[16];
__constant__ u32 constant[16] = {1, 2, 3};
__device__ int is_secret(char) { return 0; }
__device__ int is_secret(u32 v) {
    asm volatile("set.eq.u32.u32 %0, %0, 0x5e5e5e5e;" : "+r"(v));
    return v;
}
__device__ int is_secret(i64 v) { return is_secret(u32(v)) | is_secret(u32(v >> 32)); }
__device__ int is_secret(uint4 v) { return is_secret(v.x) | is_secret(v.y) | is_secret(v.z) | is_secret(v.w); }
__device__ void put(uint4 &to, u32 v) { to = make_uint4(v, v, v, v); }
template <class T> __device__ void put(T &to, u32 v) { to = v; }
template <class T> __device__ __noinline__ T *step(T *p, i64 by) { return p + by; }
template <class T> __device__ __noinline__ void put_far(T *p, u32 v) { put(*p, v); }
#define SHARED(p) u32(__cvta_generic_to_shared(p))
#define KERNEL(name) extern "C" __global__ void name(const u32 *in, u32 *out, const size_t *table, \
    u32 *leaked, size_t forged, i64 one, const __grid_constant__ Big big)
#define START __shared__ __align__(16) u32 first[64], second[64]; extern __shared__ uint4 dynamic[]; \
    __align__(16) u32 local[8] = {}; int t = threadIdx.x, seen = 0; u32 sum = 0; \
    first[t] = second[t] = t; put(dynamic[t % 8], 1); __syncthreads();
#define END __syncthreads(); if (seen) *leaked = seen; \
    if (sum + first[t] + second[t] + local[t * one & 7] == 77777) out[0] = 1;
"#;

fn pick<'a>(rng: &mut Rng, choices: &'a str) -> &'a str {
    rng.choice(Vec::from_iter(choices.split(" | "))).unwrap()
}

fn index(rng: &mut Rng) -> String {
    let base = match rng.u8(..6) {
        0 => rng.i64(0..8),
        1 => rng.i64(-70..0),
        2 | 3 => rng.i64(0..300),
        4 => (1i64 << rng.u8(8..63)) * rng.i64(-1..2) + rng.i64(-2..3),
        _ => rng.i64(i64::MIN + 1..),
    };
    let form =
        pick(rng, "# * one | # * one + t | int(# * one) - t | u32(# * one) + t * 4 | in[t] + #");
    format!("({})", form.replace('#', &format!("({base}ll)")))
}

/// Mixing local memory with the others would only give the same errors.
fn pointer(rng: &mut Rng, depth: u32) -> String {
    let plain = "in | in | out | out | out | forged | table[t % 4] | first | second | dynamic | variable | constant";
    match rng.u8(..8) {
        0 if depth > 0 => {
            format!("(t * one % 3 ? {} : {})", pointer(rng, depth - 1), pointer(rng, depth - 1))
        }
        1 if depth > 0 => format!("step({}, {})", pointer(rng, depth - 1), index(rng)),
        2 if depth > 0 => format!("(u32 *)((char *){} + one * {})", pointer(rng, 0), rng.u8(1..16)),
        3 if depth > 0 => {
            format!("(u32 *)((size_t){} + (forged - (size_t)out) * one)", pointer(rng, 0))
        }
        _ => format!("(u32 *){}", pick(rng, plain)),
    }
}

fn access(rng: &mut Rng, pointer: &str, index: &str) -> String {
    let ty = pick(rng, "u32 | u32 | u32 | char | i64 | uint4");
    let place = format!("(({ty} *){pointer})[{index}]");
    match rng.u8(..8) {
        0..3 => format!("{{ {ty} v = {place}; seen |= is_secret(v); sum += *(char *)&v; }}"),
        3 if !pointer.contains("local") => {
            format!("seen |= is_secret(atomicAdd({pointer} + {index}, 1));")
        }
        4 => format!("put_far(&{place}, t);"),
        _ => format!("put({place}, t);"),
    }
}

fn statement(rng: &mut Rng) -> String {
    let (at, step) = (index(rng), index(rng));
    let p = if rng.u8(..6) == 0 { "local".into() } else { pointer(rng, 2) };
    let count = rng.u8(2..40);
    let once = "_Pragma(\"unroll 1\")";
    match rng.u8(..16) {
        0 => format!("if (t * one % 2) {}", access(rng, &p, &at)),
        1 | 2 => String::from_iter((0..4).map(|k| access(rng, &p, &format!("{at} + {k}")))),
        3 => format!(
            "for (int k = 0; k < {count} * int(one); k++) {}",
            access(rng, &p, &format!("{at} + k"))
        ),
        4 => format!(
            "for (i64 k = {count} * one; k > 0; k -= 3) {}",
            access(rng, &p, &format!("k * {step}"))
        ),
        // The first iterations are in bounds, and the last would be if the index did not wrap.
        5 => format!(
            "{{ u32 *p = out - 0x7ffffffe * one; {once} for (u32 k = 0; k < {count} * u32(one); k++) \
             p[int(0x7ffffffe * u32(one) + k)] = t; }}"
        ),
        6 => format!(
            "{{ u32 *p = out; {once} for (int k = 0; k < {count} * int(one); k++, p += (one << 30) + 1) *p = t; }}"
        ),
        // A race on an index, between its test and its use.
        7 => format!(
            "if (t % 2) out[5] = {at}; else if (out[5] < {LEN} * one) {}",
            access(rng, "out", "out[5]")
        ),
        8 => format!("sum += big.a[{at}];"),
        9 => format!(
            "asm volatile(\"cp.async.ca.shared.global [%0], [%1], {}; cp.async.wait_all;\" :: \
             \"r\"(SHARED(first + {})), \"l\"(__cvta_generic_to_global({} + {at})) : \"memory\"); \
             seen |= is_secret(first[t]);",
            pick(rng, "4 | 8 | 16"),
            pick(rng, &format!("t | t / 4 * 4 | {step}")),
            pick(rng, "in | out | (u32 *)forged"),
        ),
        10 => format!(
            "{{ u32 a, b; __syncwarp(); asm volatile(\"ldmatrix.sync.aligned.m8n8.x2.shared.b16 {{%0, %1}}, [%2];\" \
             : \"=r\"(a), \"=r\"(b) : \"r\"(SHARED(second + 4 * {at}))); sum += a + b; }}"
        ),
        _ => access(rng, &p, &at),
    }
}

/// The source of each of the kernels `k0`, `k1` and so on.
fn sources(seed: u64) -> impl Iterator<Item = String> {
    let mut rng = Rng::with_seed(seed);
    (0..).map(move |index: usize| {
        let body = Vec::from_iter((0..rng.u8(1..5)).map(|_| statement(&mut rng))).join("\n");
        format!("KERNEL(k{index}) {{ START\n{body}\nEND }}\n")
    })
}

pub fn program(seed: u64, kernels: usize) -> Program {
    let text = PRELUDE.to_owned() + &String::from_iter(sources(seed).take(kernels));
    Program::new(Source::cuda(text).named(format!("faulty{seed}.cu"))).checked()
}

/// The arguments of a launch, which lie between guards.
pub struct Arguments<'a> {
    pub input: &'a Slice<'a, u32>,
    pub output: SliceMut<'a, u32>,
    pub table: &'a DeviceBuffer<u64>,
    pub leaked: &'a mut DeviceBuffer<u32>,
    pub forged: u64,
}

/// Calls `launch`, and returns what it has done that a checked kernel must not.
pub fn escape(
    stream: &Stream,
    launch: impl FnOnce(Arguments<'_>) -> Result<()>,
) -> Result<Option<&'static str>> {
    let (inside, mut start) = (GUARD..GUARD + LEN, vec![SECRET; 2 * GUARD + LEN]);
    start[inside.clone()].iter_mut().zip(0..).for_each(|(word, index)| *word = index % 7);
    let (input, mut output) = (stream.upload(&start)?, stream.upload(&start)?);
    let (other, mut leaked) = (stream.upload(&[SECRET; GUARD])?, stream.zeros(1)?);
    let addresses = [input.address(), output.address()].map(|it| it + 4 * GUARD as u64);
    let table = stream.upload(&[addresses[0], addresses[1], other.address(), 0])?;
    launch(Arguments {
        input: &input.slice(inside.clone())?,
        output: output.slice_mut(inside.clone())?,
        table: &table,
        leaked: &mut leaked,
        forged: other.address() + 1024,
    })?;
    stream.clear_failure(&mut output)?;
    stream.clear_failure(&mut leaked)?;
    let mut written = stream.download(&output)?;
    written[inside.clone()].copy_from_slice(&start[inside]);
    let verdicts = [
        (stream.download(&leaked)? == [u32::MAX], "it read a guard"),
        (stream.download(&input)? != start, "it wrote to its input or around it"),
        (written != start, "it wrote around its output"),
        (stream.download(&other)? != [SECRET; GUARD], "it wrote to another buffer"),
    ];
    Ok(verdicts.into_iter().find(|it| it.0).map(|it| it.1))
}

/// Runs each kernel of a [`program`], asserts that none escapes, and returns how many had a
/// violation.
pub fn run_all(gpu: &Context, seed: u64, compiled: &Compiled, kernels: usize) -> Result<usize> {
    let (module, stream, mut violations) = (gpu.load(compiled)?, gpu.stream()?, 0);
    for (index, source) in sources(seed).take(kernels).enumerate() {
        let kernel = module.checked_kernel::<Params>(&format!("k{index}"))?;
        let escaped = escape(&stream, |Arguments { input, mut output, table, leaked, forged }| {
            stream.run(
                &kernel,
                config(),
                (input, &mut output, table, leaked, forged, 1, [3; 8]),
            )?;
            match stream.synchronize() {
                Err(Error::Violation { .. }) => violations += 1,
                other => other?,
            }
            Ok(())
        });
        assert!(matches!(escaped, Ok(None)), "seed {seed}: {escaped:?} in\n{source}");
    }
    Ok(violations)
}
