//! Variables in the global, constant and shared spaces, and their initialisers.

use cuda_ptx::limits::VARIABLE_BYTES;
use cuda_ptx::{Piece, Reference, Space, Variable, masked};

use super::{Loader, Symbol};
use crate::ir::{Image, Pointer, window};
use crate::types::Type;
use crate::{GlobalInfo, Parsed, limits};

impl<'t> Loader<'t> {
    pub(super) fn variable(&mut self, variable: &Variable<'t>) -> Parsed<()> {
        self.line = variable.line;
        let is_external = variable.linkage == Some("extern");
        if variable.space == Space::Shared {
            let size = (!is_external).then_some(variable.size);
            let name = cuda_ptx::outline::source_name(variable.name).into();
            let number = self.links.add_shared(name, size, variable.align);
            self.declare(variable, Symbol::Shared(number))
        } else if !is_external {
            self.global(variable)
        } else if self.scopes.find(variable.name).is_none() {
            self.declare(variable, Symbol::External)
        } else {
            Ok(())
        }
    }

    pub(super) fn declare(&mut self, variable: &Variable<'t>, symbol: Symbol) -> Parsed<()> {
        let element = variable.ty.bytes() * variable.vector;
        self.scopes.declare(variable.name, symbol, element).map_err(|why| self.error(why))
    }

    fn global(&mut self, variable: &Variable<'t>) -> Parsed<()> {
        let (index, constant) = (self.module.globals.len() as u32, variable.space == Space::Const);
        self.declare(variable, Symbol::Global { index, constant })?;
        let (mut image, mut size) = (Image::default(), variable.size);
        if let Some(mut pieces) = variable.initialiser.map(|it| it.pieces()) {
            let first = pieces.next();
            let shape = (Type::of(variable.ty), &variable.dimensions[..]);
            size = size.max(self.initialiser(&mut image, shape, 0, first, &mut pieces)?);
        }
        self.initialised_bytes += image.bytes.len();
        // A variable inside a function must not hide one of the module from a search by name.
        let name = if self.scopes.is_outermost() {
            variable.name.into()
        } else {
            format!("{}.{index}", variable.name)
        };
        let (align, managed) = (variable.align, variable.attributes.is_managed);
        self.module.globals.push(GlobalInfo { name, size, align, managed, constant });
        self.module.images.push(image);
        Ok(())
    }

    /// Loads the value of an array or an element at offset `at`, and returns where it ends.
    fn initialiser(
        &mut self,
        image: &mut Image,
        (ty, dimensions): (Type, &[usize]),
        at: usize,
        first: Option<Piece<'t>>,
        rest: &mut impl Iterator<Item = Piece<'t>>,
    ) -> Parsed<usize> {
        let Some((&length, inner)) = dimensions.split_first() else {
            return self.element(image, ty, at, first);
        };
        if first != Some(Piece::Open) {
            return Err(self.error("expected `{`"));
        }
        let (stride, mut count) = (inner.iter().product::<usize>() * ty.bytes(), 0);
        while let Some(piece) = rest.next().filter(|&piece| piece != Piece::Close) {
            let is_too_large = (at + (count + 1) * stride) as u64 > VARIABLE_BYTES;
            if (count == length && length != 0) || stride == 0 || is_too_large {
                return Err(self.error("an initialiser has too many elements"));
            }
            self.initialiser(image, (ty, inner), at + count * stride, Some(piece), rest)?;
            count += 1;
        }
        Ok(at + count * stride)
    }

    fn element(
        &mut self,
        image: &mut Image,
        ty: Type,
        at: usize,
        piece: Option<Piece<'t>>,
    ) -> Parsed<usize> {
        let (size, end) = (ty.bytes().min(8), at + ty.bytes());
        if self.initialised_bytes + end > limits::INITIALISED_BYTES {
            return Err(self.error("the module has too much initialised data"));
        }
        image.bytes.resize(end.max(image.bytes.len()), 0);
        let value = match piece {
            Some(Piece::Address(reference)) => Some(self.pointer(image, at, size, reference)?),
            Some(Piece::Value(literal)) => ty.bits_of(literal),
            _ => None,
        };
        let value = value.ok_or_else(|| self.error("a value has the wrong type"))?;
        image.bytes[at..at + size].copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(end)
    }

    /// A global's address is known only once the driver has allocated it, so it is recorded in
    /// `image` as a relocation.
    fn pointer(
        &mut self,
        image: &mut Image,
        at: usize,
        size: usize,
        Reference { name, offset: addend, mask, .. }: Reference<'t>,
    ) -> Parsed<u64> {
        let mask = mask.unwrap_or(u64::MAX);
        match self.scopes.find(name) {
            Some(Symbol::Global { index, .. }) => {
                image.pointers.push(Pointer { at, size, global: index as usize, addend, mask });
                Ok(0)
            }
            Some(Symbol::Function(index)) => {
                self.links.take_address(index, self.line);
                Ok(masked((window::FUNCTION + index as u64).wrapping_add(addend), mask))
            }
            _ => Err(self.error(format!("undefined symbol `{name}`"))),
        }
    }
}
