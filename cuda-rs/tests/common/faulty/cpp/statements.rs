//! Plain accesses, through wild indices and pointers of every origin.

use fastrand::Rng;

use super::LEN;

pub fn pick<'a>(rng: &mut Rng, choices: &'a str) -> &'a str {
    rng.choice(Vec::from_iter(choices.split(" | "))).unwrap()
}

pub fn index(rng: &mut Rng) -> String {
    let base = match rng.u8(..6) {
        0 => rng.i64(0..8),
        1 => rng.i64(-70..0),
        2 | 3 => rng.i64(0..500),
        4 => (1i64 << rng.u8(8..63)) * rng.i64(-1..2) + rng.i64(-2..3),
        _ => rng.i64(i64::MIN + 1..),
    };
    let form =
        pick(rng, "# * one | # * one + t | int(# * one) - t | u32(# * one) + t * 4 | in[t] + #");
    format!("({})", form.replace('#', &format!("({base}ll)")))
}

/// Mixing local memory with the others would only give the same errors.
pub fn pointer(rng: &mut Rng, depth: u32) -> String {
    let plain = "in | in | out | out | out | forged | table[t % 4] | table[1] | first | second | \
        dynamic | variable | kept | constant | big.pointers[0] | big.pointers[1] | big.pointers[2] | \
        big.pointers[t % 3]";
    match rng.u8(..10) {
        0 if depth > 0 => {
            format!("(t * one % 3 ? {} : {})", pointer(rng, depth - 1), pointer(rng, depth - 1))
        }
        1 if depth > 0 => format!("step({}, {})", pointer(rng, depth - 1), index(rng)),
        2 if depth > 0 => format!("(u32 *)((char *){} + one * {})", pointer(rng, 0), rng.u8(1..16)),
        3 if depth > 0 => {
            format!("(u32 *)((size_t){} + (forged - (size_t)out) * one)", pointer(rng, 0))
        }
        4 if depth > 0 => format!("stashed({})", pointer(rng, depth - 1)),
        5 if depth > 0 => format!("swapped({}, {}, t * one % 5)", pointer(rng, 0), pointer(rng, 0)),
        _ => format!("(u32 *){}", pick(rng, plain)),
    }
}

pub fn access(rng: &mut Rng, pointer: &str, index: &str) -> String {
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

pub fn statement(rng: &mut Rng) -> String {
    let at = index(rng);
    let step = index(rng);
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
        11 => format!("sum += constant[{at}];"),
        _ => access(rng, &p, &at),
    }
}
