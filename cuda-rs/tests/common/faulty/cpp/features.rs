//! Statements that move many bytes at once, or in which threads wait for each other.

use fastrand::Rng;

use super::LEN;
use super::statements::{access, index, pick, pointer};

pub const ALL: [fn(&mut Rng) -> String; 13] = [
    load_fragment,
    store_fragment,
    bulk_load,
    bulk_store,
    sized_copy,
    store_matrices,
    matrix_after_failure,
    multiply,
    shuffle,
    sync_grid,
    tile,
    counted_barrier,
    print,
];

/// An address in one of some arrays. Most are aligned, and so many words from one of its ends that
/// a block of `words` just fits or just does not.
fn place(rng: &mut Rng, arrays: &str, words: i64) -> String {
    let array = pick(rng, arrays);
    let len = if array == "wide" { 256 } else { LEN as i64 };
    let offset = match rng.u8(..8) {
        0 => return format!("((u32 *){array} + {})", index(rng)),
        1 => rng.i64(-8..8),
        2 | 3 => 0,
        _ => len - words + 8 * rng.i64(-1..3),
    };
    format!("((u32 *){array} + {offset} * one)")
}

const READABLE: &str = "in | in | in | out | table[0] | big.pointers[0] | forged";
const WRITABLE: &str = "out | out | out | out | table[1] | big.pointers[1] | in | forged";

/// A matrix of 16 by 16 halves, and its stride.
fn matrix(rng: &mut Rng, arrays: &str) -> String {
    let arrays = if rng.u8(..4) == 0 { "wide" } else { arrays };
    let strides = "16 * one | 16 | 32 * one | 32 * one | 48 | 17 * one | -16 * one | \
        (one << 31) + 16 | 16 + t % 2 * 4096";
    format!("{}, {}", place(rng, arrays, 128), pick(rng, strides))
}

fn load_fragment(rng: &mut Rng) -> String {
    let form = pick(rng, "a.sync.aligned.row | a.sync.aligned.col | b.sync.aligned.col");
    format!("LOAD_FRAGMENT(\"{form}.m16n16k16.f16\", {})", matrix(rng, READABLE))
}

fn store_fragment(rng: &mut Rng) -> String {
    let layout = pick(rng, "row | col");
    format!("STORE_FRAGMENT(\"d.sync.aligned.{layout}.m16n16k16.f16\", {})", matrix(rng, WRITABLE))
}

fn bulk_bytes(rng: &mut Rng) -> &'static str {
    pick(rng, "128 | 128 * one | 128 * one | 144 * one | 0 * one | 24 * one | 65536 * one")
}

fn bulk_load(rng: &mut Rng) -> String {
    let to = place(rng, "wide", 64);
    let from = place(rng, READABLE, 32);
    format!(
        "{{ __shared__ i64 barrier; if (t == 0) bulk_load({to}, {from}, {}, &barrier); \
         __syncthreads(); seen |= is_secret(((uint4 *)wide)[t]); }}",
        bulk_bytes(rng)
    )
}

fn bulk_store(rng: &mut Rng) -> String {
    let to = place(rng, WRITABLE, 32);
    let from = place(rng, "wide", 48);
    format!("if (t == 0) bulk_store({to}, {from}, {});", bulk_bytes(rng))
}

fn sized_copy(rng: &mut Rng) -> String {
    let from = place(rng, READABLE, 4);
    let size = pick(rng, "t % 17 | t % 2 * 16 | 0 * one | 4 * one | t * one | -one");
    format!(
        "asm volatile(\"cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all;\" :: \
         \"r\"(SHARED(wide + 4 * t)), \"l\"(GLOBAL({from})), \"r\"(u32({size})) : \"memory\"); \
         seen |= is_secret(((uint4 *)wide)[t]);"
    )
}

fn store_matrices(rng: &mut Rng) -> String {
    format!("store_matrices({} + t % 32 * 4, t);", place(rng, "wide", 64))
}

/// An access that mostly fails in some lanes, or in one warp, and not in the others.
fn partial_failure(rng: &mut Rng) -> String {
    let threads = pick(rng, "t == 0 | t == 37 | t % 2 | t < 32 | t >= 32 | t > 64 * one");
    let pointer = pointer(rng, 0);
    let wild = index(rng);
    access(rng, &pointer, &format!("({threads} ? {wild} : 0)"))
}

/// A lane that has ended would give the warp's access an address that was never checked. So it counts
/// as an escape if the rest of that warp gets past the access.
fn matrix_after_failure(rng: &mut Rng) -> String {
    let lanes = pick(rng, "t == 0 | t == 37 | t % 2 | t > 64 * one");
    let access = if rng.bool() {
        "LOAD_FRAGMENT(\"a.sync.aligned.row.m16n16k16.f16\", in, 16)"
    } else {
        "STORE_FRAGMENT(\"d.sync.aligned.row.m16n16k16.f16\", out, 16)"
    };
    format!(
        "{{ u32 ended = __ballot_sync(~0u, {lanes}); if ({lanes}) __trap(); \
         {access} if (ended) seen = -1; }}"
    )
}

fn multiply(rng: &mut Rng) -> String {
    let failure = partial_failure(rng);
    format!("{failure} sum = multiply(sum + t); {}", access(rng, "out", "sum % 512"))
}

/// What a lane reads from one that has ended is not defined, and is then used as an index.
fn shuffle(rng: &mut Rng) -> String {
    let failure = partial_failure(rng);
    let exchange = pick(rng, "__shfl_xor_sync(~0u, sum + t, 1) | __shfl_sync(~0u, sum + t, 5)");
    format!("{failure} sum = {exchange}; {}", access(rng, "out", "sum"))
}

fn sync_grid(rng: &mut Rng) -> String {
    let blocks = pick(rng, "blockIdx.x == 0 | blockIdx.x == 1 | one");
    format!("if ({blocks}) {{ {} }} sync_grid();", partial_failure(rng))
}

fn tile(rng: &mut Rng) -> String {
    let failure = partial_failure(rng);
    format!("{failure} sum = exchange_in_tile(t); {}", access(rng, "out", "sum"))
}

fn counted_barrier(rng: &mut Rng) -> String {
    let failure = partial_failure(rng);
    let first_warp = pick(rng, "sync | arrive");
    let id = rng.u8(1..16);
    format!(
        "{failure} __syncwarp(); \
         if (t < 32) asm volatile(\"bar.{first_warp} {id}, 64;\" ::: \"memory\"); \
         else asm volatile(\"bar.sync {id}, 64;\" ::: \"memory\"); __syncthreads();"
    )
}

fn print(rng: &mut Rng) -> String {
    let text = match rng.u8(..4) {
        0 => "(one ? \"\" : \" \")".into(),
        1 => format!("\"\" + {}", index(rng)),
        _ => format!("(char *){}", place(rng, READABLE, 0)),
    };
    format!("if (t == 0) printf(\"%s\", {text});")
}
