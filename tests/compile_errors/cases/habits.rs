use usm_ndarray::prelude::*;

fn first_lines(bytes: &UsmRef1<u8>, mask: &UsmRef1<bool>, w: UsmArray1<f32>) {
    _ = bytes.mean();
    _ = mask.sum();
    _ = w[0];
}

fn main() {}
