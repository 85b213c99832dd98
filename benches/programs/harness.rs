//! The inputs of the programs, and the checksums of their results.

use usm_ndarray::ndarray::{Dimension, IntoDimension};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Element, Result, indices, prelude::*};

pub struct Bench {
    pub queue: Queue,
    /// Whether programs take their sizes for a GPU.
    pub is_large: bool,
}

impl Bench {
    pub fn size<S>(&self, cpu: S, gpu: S) -> S {
        if self.is_large { gpu } else { cpu }
    }

    pub fn arange(&self, n: usize) -> Expr<'static, i64, Ix1> {
        indices(n, Axis(0), &self.queue)
    }

    /// Numbers in [0, 1) from an integer formula, so that every library gets the same bits.
    pub fn noise<S: IntoDimension>(&self, shape: S, seed: i64) -> Expr<'static, f64, S::Dim> {
        let (shape, prime) = (shape.into_dimension(), 2147483647);
        let h = (self.arange(shape.size()) * 48271 + seed * 1000003) % prime;
        let h = &h * &h % prime;
        let h = &h ^ (&h >> 13);
        let h = &h * &h % prime;
        (h.cast::<f64>() / 2147483648.0).to_shape(shape)
    }

    pub fn centred32<S: IntoDimension>(
        &self,
        shape: S,
        seed: i64,
        scale: f64,
    ) -> Result<UsmArray<f32, S::Dim>> {
        ((self.noise(shape, seed) - 0.5) * scale).cast::<f32>().eval()
    }
}

/// One run of a program, on inputs that it owns and does not change.
pub type Program<'a> = Box<dyn Fn() -> Result<Box<dyn Checksum>> + 'a>;

pub fn program<'a, R: Checksum + 'static>(run: impl Fn() -> Result<R> + 'a) -> Result<Program<'a>> {
    Ok(Box::new(move || Ok(Box::new(run()?))))
}

/// The sum of `|x[i]| * (1 + i % 7)` over each array: it notices elements in the wrong place.
pub trait Checksum {
    fn checksum(&self) -> Result<f64>;
}

impl<T: Element, D: Dimension> Checksum for UsmArray<T, D> {
    fn checksum(&self) -> Result<f64> {
        let weight = 1 + indices(self.len(), Axis(0), self.queue()) % 7;
        (self.cast::<Complex<f64>>().magnitude().flatten() * weight.cast::<f64>()).sum().item()
    }
}

impl<A: Checksum, B: Checksum> Checksum for (A, B) {
    fn checksum(&self) -> Result<f64> {
        Ok(self.0.checksum()? + self.1.checksum()?)
    }
}

impl<A: Checksum, B: Checksum, C: Checksum> Checksum for (A, B, C) {
    fn checksum(&self) -> Result<f64> {
        Ok(self.0.checksum()? + self.1.checksum()? + self.2.checksum()?)
    }
}
