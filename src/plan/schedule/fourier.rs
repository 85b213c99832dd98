//! Chooses how a work-group shares Fourier transforms.

use super::choice::{Choice, floor_pow2};
use crate::plan::nest::{AxisKind, LoopNest, Operand};
use usm_kernels::templates::{FourierSchedule, Schedule};
use usm_kernels::{DType, Profile};

/// Short rows share a work-group of about this size.
const GROUP_SIZE: usize = 128;
/// So many neighbouring rows of complex numbers fill whole cache lines.
const STRIDED_ROWS: usize = 16;

pub(super) fn choose(nest: &LoopNest, dtype: DType, profile: &Profile) -> Choice {
    let (len, most) = (nest.points(AxisKind::Row), FourierSchedule::MAX_POINTS);
    // Two stages of a short row take as many points as the greater radix.
    let points = len.isqrt().next_power_of_two().clamp(4, most).min(len);
    let points = points.max(len.div_ceil(profile.max_group).next_power_of_two());
    let is_across = |operand: &Operand| {
        nest.fastest_axis(operand).is_some_and(|axis| nest.axes[axis].kind == AxisKind::Outer)
    };
    let is_strided = nest.dominant_operands().any(is_across);
    let mut schedule = FourierSchedule { len, points, rows: 1, is_strided };
    let wanted = (GROUP_SIZE / schedule.lanes()).max(if is_strided { STRIDED_ROWS } else { 1 });
    let room =
        (FourierSchedule::capacity(dtype, profile) / len).min(profile.max_group / schedule.lanes());
    schedule.rows = floor_pow2(wanted.min(room));
    Choice::new(Schedule::Fourier(schedule), schedule.rows * schedule.lanes())
}
