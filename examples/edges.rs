//! Finds the rim of a faint disc in a noisy image: equalise, blur, and take Sobel's gradient.

use usm_ndarray::ndarray::{MeshIndex, array};
use usm_ndarray::{Boundary, prelude::*};

fn main() -> usm_ndarray::Result<()> {
    let queue = Queue::new()?;
    let axis = UsmArray::linspace(-1f32, 1.0, 256, &queue)?;
    let [x, y] = meshgrid([&axis, &axis], MeshIndex::XY);
    let radius = x.hypot(y);
    let noise = Rng::new(1).normal::<f32, _>((256, 256), &queue);
    let image = (radius.less(0.6).if_else(120.0, 100.0) + 5.0 * noise).cast::<u8>().eval()?;

    let levels = image.bincount(256)?.cumsum(Axis(0)).cast::<f32>().eval()? / image.len() as f32;
    let equalised = levels.select(Axis(0), &image);

    let bell = (-UsmArray::linspace(-2f32, 2.0, 9, &queue)?.pow2()).exp().eval()?;
    let blurred = equalised.convolve(bell.outer(&bell) / bell.sum().pow2(), Boundary::Reflect);
    let sobel = UsmArray::from_ndarray(
        &array![[1f32, 0.0, -1.0], [2.0, 0.0, -2.0], [1.0, 0.0, -1.0]],
        &queue,
    )?;
    let [across, down] =
        [sobel.view(), sobel.t()].map(|it| blurred.convolve(it, Boundary::Nearest));
    let slope = across.hypot(down).eval()?;

    let rim = radius.extract(slope.greater(slope.quantile(0.99)))?;
    let (found, spread) = (rim.median().item()?, rim.std(0.0).item()?);
    println!("the rim is at radius {found:.3} ± {spread:.3}");
    assert!((found - 0.6).abs() < 0.01);
    Ok(())
}
