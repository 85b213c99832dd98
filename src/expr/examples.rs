//! The doctest that a row in a table of methods expands to.

/// A doctest that makes each named array from its elements, and compares a result with what is
/// expected: exactly after `==`, and to four decimals after `~`. Each part is Rust source text.
macro_rules! example {
    ([$($name:ident = $elements:expr),*] $result:expr, $relation:tt $expected:expr) => {
        concat!(
            "```\n",
            "# use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};\n",
            "# let queue = Queue::new()?;\n",
            $(
                "let ", stringify!($name),
                " = UsmArray::from_ndarray(&array![", $elements, "], &queue)?;\n",
            )*
            example!(@assert $relation $result, $expected),
            "\n# Ok::<(), usm_ndarray::Error>(())\n```",
        )
    };
    (@assert == $found:expr, $expected:expr) => {
        concat!("assert_eq!(", $found, ", ", $expected, ");")
    };
    (@assert ~ $found:expr, $expected:expr) => {
        concat!("approx::assert_abs_diff_eq!(", $found, ", ", $expected, ", epsilon = 1e-4);")
    };
}
pub(super) use example;
