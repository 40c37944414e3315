//! Shapes and strides, which count elements.

/// The strides of a shape in row-major order with no gaps, and the number of its elements.
pub(super) fn packed(shape: &[i64]) -> Option<(Vec<i64>, usize)> {
    if shape.iter().any(|&size| size < 0) {
        return None;
    }
    let mut strides = vec![0; shape.len()];
    let mut len = 1i64;
    for (stride, &size) in strides.iter_mut().zip(shape).rev() {
        *stride = len;
        len = len.checked_mul(size)?;
    }
    Some((strides, len.try_into().ok()?))
}

/// Whether the strides are those of row-major order with no gaps, wherever they matter.
pub(super) fn is_packed(shape: &[i64], strides: &[i64]) -> bool {
    packed(shape).is_some_and(|(packed, len)| {
        let mut dimensions = strides.iter().zip(packed).zip(shape);
        len == 0 || dimensions.all(|((&stride, packed), &size)| stride == packed || size == 1)
    })
}

/// The shortest run of elements that holds a tensor.
#[derive(Debug, PartialEq)]
pub(super) struct Span {
    /// The position of the element whose indices are all 0. It is 0 unless a stride is negative.
    pub origin: usize,
    pub len: usize,
}

/// `None` if a size is negative, or the span overflows.
pub(super) fn span(shape: &[i64], strides: &[i64]) -> Option<Span> {
    if shape.len() != strides.len() || shape.iter().any(|&size| size < 0) {
        return None;
    }
    if shape.contains(&0) {
        return Some(Span { origin: 0, len: 0 });
    }
    let [mut below, mut above] = [0usize; 2];
    for (&size, &stride) in shape.iter().zip(strides) {
        let reach = usize::try_from((size - 1).checked_mul(stride)?.unsigned_abs()).ok()?;
        let side = if stride < 0 { &mut below } else { &mut above };
        *side = side.checked_add(reach)?;
    }
    Some(Span { origin: below, len: below.checked_add(above)?.checked_add(1)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_runs_from_the_lowest_element_to_the_highest() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let shape = Vec::from_iter((0..random.usize(..4)).map(|_| random.i64(1..5)));
            let strides = Vec::from_iter(shape.iter().map(|_| random.i64(-9..10)));
            let positions = shape.iter().zip(&strides).fold(vec![0], |all, (&size, &stride)| {
                all.iter().flat_map(|at| (0..size).map(move |index| at + index * stride)).collect()
            });
            let (low, high) = (positions.iter().min().unwrap(), positions.iter().max().unwrap());
            let expected = Span { origin: -low as usize, len: (high - low + 1) as usize };
            assert_eq!(span(&shape, &strides), Some(expected));
            assert_eq!(
                is_packed(&shape, &strides),
                positions.into_iter().eq(0..packed(&shape).unwrap().1 as i64)
            );
        }
        assert_eq!(span(&[3], &[i64::MAX]), None);
        assert_eq!(span(&[0, 3], &[1, i64::MAX]), Some(Span { origin: 0, len: 0 }));
    }
}
