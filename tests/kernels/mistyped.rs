//! Safe code that rustc and the tracer read differently is rejected, and reaches no memory.

use crate::support::*;
use usm_ndarray::kernel::{View, device_fn, kernel, local};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::prelude::*;

/// In a kernel `conj` leaves a real number as it is, whatever this tells rustc.
trait Disguise<T> {
    fn conj(self) -> T;
}

impl<S, T: Default> Disguise<T> for S {
    fn conj(self) -> T {
        T::default()
    }
}

trait Bytes: Sized {
    fn from_bits(_: u8) -> bool {
        false
    }

    fn atomic_store(&mut self, _: usize, _: u8) {}
}

impl Bytes for bool {}
impl Bytes for View<bool, Ix1> {}

#[kernel]
fn signed_index(at: i64, out: &mut UsmRef<bool, Ix1>) {
    let (mut own, at): (_, usize) = ([false; 8], at.conj());
    own[at] = true;
    out[0] = own[0];
}

#[kernel]
fn byte_as_bool(byte: u8, out: &mut UsmRef<bool, Ix1>) {
    out[0] = byte.conj();
}

#[kernel]
fn bits_as_bool(byte: u8, out: &mut UsmRef<bool, Ix1>) {
    out[0] = bool::from_bits(byte);
}

#[kernel]
fn atomic_on_bool(byte: u8, out: &mut UsmRef<bool, Ix1>) {
    out.atomic_store(0, byte);
}

#[device_fn]
fn gives_a_byte(byte: u8) -> bool {
    byte.conj()
}

#[test]
fn a_trait_cannot_change_what_a_built_in_method_gives() {
    on_every_device(|queue| {
        let mut out = UsmArray::zeros(1, queue)?;
        for (result, says) in [
            (signed_index::launch(1, -1 << 40, &mut out), "`own` is indexed by i64"),
            (byte_as_bool::launch(1, 2, &mut out), "written where bool belongs"),
            (bits_as_bool::launch(1, 2, &mut out), "bool has no `from_bits`"),
            (atomic_on_bool::launch(1, 2, &mut out), "bool has no method `atomic_store`"),
            (out.assign(gives_a_byte::map(2)), "it gives u8, not bool"),
        ] {
            let error = message(result);
            assert!(error.contains(says), "{error}");
        }
        assert_eq!(out.to_vec()?, [false]);
        Ok(())
    });
}

mod alias {
    use super::*;

    /// The macro takes the element type for the first argument, and rustc for `f32`.
    type UsmRef<T, D> = usm_ndarray::UsmRef<<T as usm_ndarray::Inexact>::Real, D>;

    #[kernel]
    pub fn past_the_end(out: &mut UsmRef<Complex<f32>, Ix1>) {
        out[0].im = 1.0;
    }

    #[kernel]
    pub fn both_parts(out: &mut UsmRef<Complex<f32>, Ix1>) {
        out[0] = Complex::new(1.0, 1.0);
    }
}

#[test]
fn an_alias_cannot_change_the_elements_of_an_array() {
    on_every_device(|queue| {
        let mut a = UsmArray::<f32, _>::zeros(2, queue)?;
        assert!(
            message(alias::past_the_end::launch(1, &mut a.slice_mut(s![..1]))).contains("field")
        );
        assert!(message(alias::both_parts::launch(1, &mut a.slice_mut(s![..1]))).contains("f32"));
        assert_eq!(a.to_vec()?, [0.0, 0.0]);
        Ok(())
    });
}

#[kernel]
fn square<const N: usize>(at: usize, out: &mut UsmRef<u8, Ix1>) {
    let tile = local::<[u8; N], N>();
    out[0] = tile[at][at];
}

#[kernel]
fn long_row(out: &mut UsmRef<u8, Ix1>) {
    let row = local::<[u8; 1 << 30], 1>()[0];
    out[0] = row[0];
}

#[kernel]
fn long_variable(at: usize, out: &mut UsmRef<u8, Ix1>) {
    out[0] = [1; 1 << 30][at];
}

#[test]
fn an_array_that_no_device_could_hold_is_refused_at_once() {
    on_every_device(|queue| {
        let (mut out, range) =
            (UsmArray::zeros(1, queue)?, || usm_ndarray::kernel::NdRange::new(1, 1));
        let wraps_to_zero = square::launch::<{ 1 << 32 }>(range(), 1 << 31, &mut out);
        assert!(message(wraps_to_zero).contains("no device has the local memory"));
        assert!(message(long_row::launch(range(), &mut out)).contains("cannot hold"));
        assert!(message(long_variable::launch(1, 0, &mut out)).contains("cannot hold"));
        Ok(())
    });
}
