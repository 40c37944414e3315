//! `atom` and `red`.

use super::float::{FloatModifiers, extreme};
use super::{Decoded, Decoder, UNSUPPORTED, require, unsupported};
use crate::float::{self, Format, Rounding};
use crate::ir::{Access, Kind, Sharing, Space, Src, Update};
use crate::types::{Class, Type};

const OPERATIONS: [&str; 10] =
    ["add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"];

fn integer_update(operation: &str, ty: Type) -> Decoded<Update> {
    let int = ty.int();
    require(ty.is_word() && (ty.bits >= 32 || operation == "cas"))?;
    Ok(match (operation, ty.class == Class::Bits) {
        ("add", false) => Box::new(|old, b, _, _| old.wrapping_add(b)),
        ("min", false) => Box::new(move |old, b, _, _| int.min(old, b)),
        ("max", false) => Box::new(move |old, b, _, _| int.max(old, b)),
        ("inc", _) if ty == Type::U32 => {
            Box::new(move |old, b, _, _| if old >= int.extend(b) { 0 } else { old + 1 })
        }
        ("dec", _) if ty == Type::U32 => {
            Box::new(move |old, b, _, _| if old == 0 || old > int.extend(b) { b } else { old - 1 })
        }
        ("and", _) => Box::new(|old, b, _, _| old & b),
        ("or", _) => Box::new(|old, b, _, _| old | b),
        ("xor", _) => Box::new(|old, b, _, _| old ^ b),
        ("exch", _) => Box::new(|_, b, _, _| b),
        ("cas", _) => {
            Box::new(move |old, b, c, _| if int.key(old) == int.key(b) { c } else { old })
        }
        _ => return unsupported(),
    })
}

fn float_update(operation: &str, ty: Type, format: Format) -> Decoded<Update> {
    let (adds, is_min, half) = (operation == "add", operation == "min", ty.bits / 2);
    require(ty.is_arithmetic_float() && !(ty.packed && format == Format::F32))?;
    require(adds || (matches!(operation, "min" | "max") && ty.element().bits == 16))?;
    let element = move |old: u64, b: u64, is_global: bool| {
        // Only `f32` in global memory flushes subnormal numbers.
        let modifiers = FloatModifiers::new(format, is_global && ty == Type::F32);
        let (old, b) = (modifiers.read(old), modifiers.read(b));
        match adds {
            true => modifiers.write(float::add(format, Rounding::Nearest, old, b)),
            false => format.encode(extreme(old, b, is_min), Rounding::Nearest),
        }
    };
    Ok(Box::new(move |old, b, _, is_global| {
        let upper = if ty.packed { element(old >> half, b >> half, is_global) << half } else { 0 };
        upper | element(old, b, is_global)
    }))
}

impl Decoder<'_, '_, '_> {
    pub(super) fn atomic(&mut self) -> Decoded {
        let (ty, count, space) = (self.ty(|_| true)?, self.vector(), self.space());
        require(matches!(space, Space::Generic | Space::Global | Space::Shared))?;
        require(count == 1 || ty.format().is_some())?;
        let operation = self.one_of(&OPERATIONS).ok_or(UNSUPPORTED)?;
        let ordering = self.one_of(&["relaxed", "acquire", "release", "acq_rel"]);
        let scope = self.scope();
        if ty.format().is_some() && ty.element().bits == 16 {
            self.flag("noftz");
        }
        let (address, is_cas) = (usize::from(self.opcode == "atom"), operation == "cas");
        self.hinted_arity(address + 2 + usize::from(is_cas))?;
        let (at, base) = self.access(address, space, ty.bytes())?;
        let at = Access {
            sharing: if operation == "exch" { Sharing::Atomic } else { Sharing::Update },
            ..at
        };
        let b = self.sources(address + 1, count, ty)?;
        for &src in b.iter().filter(|_| is_cas) {
            self.body.expected.extend(if let Src::Register(it) = src { Some(it) } else { None });
        }
        let c = if is_cas { self.sources(address + 2, count, ty)? } else { b.clone() };
        let dst = if address == 1 { self.destinations(0, count, ty)? } else { Vec::new() };

        self.order(ordering, "release", scope);
        if ty.bits == 128 {
            require(is_cas || operation == "exch")?;
            let expected = if is_cas { &b[..] } else { &[] };
            self.emit(Kind::Exchange128(at), &dst, &[&[base], &c[..], expected].concat());
        } else {
            // Each element of a vector is atomic by itself. All are read before any is written.
            let olds: Vec<_> =
                dst.iter().map(|&dst| if count == 1 { dst } else { self.temporary() }).collect();
            for index in 0..count {
                let update = match ty.format() {
                    Some(format) => float_update(operation, ty, format)?,
                    None => integer_update(operation, ty)?,
                };
                let at = Access { offset: at.offset.wrapping_add((index * at.size) as u64), ..at };
                let old = olds.get(index..=index).unwrap_or_default();
                self.emit(Kind::Atomic(at, update), old, &[base, b[index], c[index]]);
            }
            for (&dst, &old) in dst.iter().zip(&olds).filter(|_| count > 1) {
                self.copy(dst, Src::Register(old));
            }
        }
        self.order(ordering, "acquire", scope);
        Ok(())
    }
}
