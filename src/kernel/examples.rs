//! Templates for the examples of device-side methods, each of which needs a whole kernel to run.

/// The example for a method of [`Item`]: its value in each work-item of a small launch.
#[rustfmt::skip]
macro_rules! id_example {
    ($method:ident => $expected:literal) => {
        concat!(
            "```
# use usm_ndarray::{kernel::{Item, NdRange, kernel}, prelude::*};
#[kernel]
fn show(item: Item, out: &mut UsmRef<u32, Ix1>) {
    out[item.global_id(0)] = item.",
            stringify!($method),
            "(0) as u32;
}

let mut out = UsmArray::zeros(6, &Queue::new()?)?;
show::launch(NdRange::new(6, 2), &mut out)?;
assert_eq!(out.to_vec()?, ",
            $expected,
            ");
# Ok::<(), usm_ndarray::Error>(())
```"
        )
    };
}

/// The example for a method of an array: a kernel that asks about a 2 by 3 `x`, or a `tile` of 4.
#[rustfmt::skip]
macro_rules! shape_example {
    (view $expression:literal => $expected:literal) => {
        shape_example!("", "x", "", $expression, $expected)
    };
    (local $expression:literal => $expected:literal) => {
        shape_example!(", local", "_x", "    let tile = local::<f32, 4>();\n",
            $expression, $expected)
    };
    ($import:literal, $x:literal, $setup:literal, $expression:literal, $expected:literal) => {
        concat!(
            "```
# use usm_ndarray::{kernel::{NdRange, kernel", $import, "}, prelude::*};
#[kernel]
fn show(", $x, ": &UsmRef<f32, Ix2>, out: &mut UsmRef<u32, Ix1>) {
", $setup, "    out[0] = ", $expression, " as u32;
}

let queue = Queue::new()?;
let (x, mut out) = (UsmArray::zeros((2, 3), &queue)?, UsmArray::zeros(1, &queue)?);
show::launch(NdRange::new(1, 1), &x, &mut out)?;
assert_eq!(out.to_vec()?, [", $expected, "]);
# Ok::<(), usm_ndarray::Error>(())
```"
        )
    };
}

/// The example for an atomic method: its effect on an element that starts as 6.
#[rustfmt::skip]
macro_rules! atomic_example {
    (view $statement:literal => $expected:literal) => {
        atomic_example!("", "x", "", $statement, "", $expected)
    };
    (local $statement:literal => $expected:literal) => {
        atomic_example!(
            ", local",
            "out",
            "    let mut x = local::<i32, 1>();\n    x[0] = out[0];\n",
            $statement,
            "    out[0] = x[0];\n",
            $expected
        )
    };
    ($import:literal, $array:literal, $before:literal, $statement:literal,
        $after:literal, $expected:literal) => {
        concat!(
            "```
# use usm_ndarray::{kernel::{NdRange, kernel", $import, "}, prelude::*};
#[kernel]
fn update(", $array, ": &mut UsmRef<i32, Ix1>) {
", $before, "    ", $statement, ";
", $after, "}

let mut a = UsmArray::from_slice(&[6], &Queue::new()?)?;
update::launch(NdRange::new(1, 1), &mut a)?;
assert_eq!(a.to_vec()?, [", $expected, "]);
# Ok::<(), usm_ndarray::Error>(())
```"
        )
    };
}

pub(super) use {atomic_example, id_example, shape_example};
