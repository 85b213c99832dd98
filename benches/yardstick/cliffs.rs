//! The memory-bound workloads, in awkward sizes, layouts and types. Each reports bytes per
//! second, to be compared with the `plain` one of its family.

use crate::harness::Bench;
use usm_ndarray::half::f16;
use usm_ndarray::{Float, Numeric, Ordered, Result, indices, prelude::*};

/// An operand's layout in memory.
#[derive(Clone, Copy, PartialEq)]
enum Lie {
    Rows,
    Unaligned,
    Reversed,
    Columns,
}

fn operand<T: Numeric>(
    queue: &Queue,
    (rows, columns): (usize, usize),
    lie: Lie,
) -> Result<UsmArray<T, Ix2>> {
    let skip = usize::from(lie == Lie::Unaligned);
    let scrambled = indices(rows * columns + skip, Axis(0), queue).cast::<u32>() * 0x9e37_79b9;
    let values = (scrambled >> 8).cast::<i32>().cast::<f32>() * 5e-7;
    let line = values.cast::<T>().eval()?.slice_move(s![skip..]);
    Ok(match lie {
        Lie::Columns => line.into_shape_with_order((columns, rows))?.reversed_axes(),
        Lie::Reversed => line.into_shape_with_order((rows, columns))?.slice_move(s![..;-1, ..;-1]),
        _ => line.into_shape_with_order((rows, columns))?,
    })
}

fn any_type<T: Numeric + Ordered>(
    bench: &mut Bench<'_>,
    case: &str,
    shape: (usize, usize),
    lie: Lie,
) {
    let make = move |queue: &Queue| operand::<T>(queue, shape, lie);
    if !case.starts_with("rows_of") {
        bench.cliff(
            "add",
            case,
            |queue| make(queue).and_then(|a| Ok((a, make(queue)?))),
            |(a, b)| (a + b).eval(),
        );
        let square =
            |queue: &Queue| Ok((make(queue)?, operand::<T>(queue, (shape.1, shape.0), lie)?));
        bench.cliff("add_transposed", case, square, |(a, b)| (a + b.t()).eval());
        bench.cliff("sum_transposed", case, square, |(a, b)| (a + b.t()).sum().eval());
        bench.cliff("sum", case, make, |a| a.sum().eval());
    }
    bench.cliff("sum_axis0", case, make, |a| a.sum_axis(Axis(0)).eval());
    bench.cliff("sum_axis1", case, make, |a| a.sum_axis(Axis(1)).eval());
    bench.cliff("cumsum_axis1", case, make, |a| a.cumsum(Axis(1)).eval());
    bench.cliff("argmax_axis1", case, make, |a| a.argmax_axis(Axis(1)).eval());
}

fn float<T: Float>(bench: &mut Bench<'_>, case: &str, shape: (usize, usize), lie: Lie) {
    any_type::<T>(bench, case, shape, lie);
    bench.cliff(
        "softmax",
        case,
        |queue| operand::<T>(queue, shape, lie),
        |x| {
            let e = (x - x.max_keep(Axis(1))).exp();
            (&e / e.sum_keep(Axis(1))).eval()
        },
    );
}

pub fn all(bench: &mut Bench<'_>) {
    let (rows, columns) = (bench.size(8192, 65536), 4096);
    let shape = (rows, columns);
    float::<f32>(bench, "plain", shape, Lie::Rows);
    float::<f32>(bench, "tenth", (rows / 10, columns), Lie::Rows);
    float::<f32>(bench, "odd", (rows - 1, columns - 3), Lie::Rows);
    for (case, lie) in
        [("unaligned", Lie::Unaligned), ("reversed", Lie::Reversed), ("column_major", Lie::Columns)]
    {
        float::<f32>(bench, case, shape, lie);
    }
    any_type::<u8>(bench, "u8", (rows * 4, columns), Lie::Rows);
    float::<f16>(bench, "f16", (rows * 2, columns), Lie::Rows);
    float::<f64>(bench, "f64", (rows / 2, columns), Lie::Rows);
    for len in [3, 17, 100, 1000, 100_000] {
        float::<f32>(bench, &format!("rows_of_{len}"), (rows * columns / len, len), Lie::Rows);
    }
}
