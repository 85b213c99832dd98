use usm_ndarray::{Operand, prelude::*};

fn two_arrays_swap_their_descriptions(a: &mut UsmRef1<f32>, b: &mut UsmRef1<f32>) {
    swap(a, b);
}

fn an_operand_sheds_its_lifetime<'a>(x: impl Operand<'a, f32>) {
    x.into_graph();
}

fn swap<T>(_: &mut T, _: &mut T) {}

fn main() {}
