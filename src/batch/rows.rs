//! The vector that an argument gives to each item of a batch.

/// Vectors in row order, whose leading axes broadcast to those of the batch.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    data: &'a [f64],
    width: usize,
    /// The leading axes, and the batch's. Left out if there is one vector, or one for each item.
    broadcast: Option<(&'a [usize], &'a [usize])>,
}

impl<'a> Rows<'a> {
    /// One vector for all items, or one for each.
    #[inline]
    pub fn new(data: &'a [f64], width: usize) -> Self {
        Self { data, width, broadcast: None }
    }

    #[inline]
    pub fn broadcast(data: &'a [f64], width: usize, own: &'a [usize], common: &'a [usize]) -> Self {
        let plain = data.len() == width || data.len() == width * common.iter().product::<usize>();
        Self { data, width, broadcast: (!plain).then_some((own, common)) }
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn get(&self, mut index: usize) -> &'a [f64] {
        if self.data.len() == self.width {
            return self.data;
        }
        if let Some((own, common)) = self.broadcast {
            let (mut rest, mut stride) = (std::mem::take(&mut index), 1);
            for (&size, &full) in own.iter().rev().zip(common.iter().rev()) {
                index += rest % full % size * stride;
                rest /= full;
                stride *= size;
            }
        }
        &self.data[index * self.width..][..self.width]
    }
}
