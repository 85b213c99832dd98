//! Writes the examples' pictures.

use std::{error::Error, fs::File, io::BufWriter};
use usm_ndarray::prelude::*;

/// Writes a PNG whose axes are the rows, the columns, and red, green and blue from 0 to 1.
pub fn write(path: &str, colours: Expr<'_, f32, Ix3>) -> Result<(), Box<dyn Error>> {
    // The cast saturates.
    let pixels = (255.0 * colours).cast::<u8>().eval()?;
    let (rows, columns, _) = pixels.dim();
    let mut png = png::Encoder::new(BufWriter::new(File::create(path)?), columns as _, rows as _);
    png.set_color(png::ColorType::Rgb);
    let mut writer = png.write_header()?;
    writer.write_image_data(&pixels.to_vec()?)?;
    writer.finish()?;
    println!("wrote {path}");
    Ok(())
}
