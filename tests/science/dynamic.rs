//! Arrays whose type is known only at run time: promotion, shared elements and deferral.

use crate::answers::stored;
use crate::support::*;
use usm_ndarray::dynamic::{DType, DynArray, DynExpr, Value};
use usm_ndarray::{Result, prelude::*};

fn vector(values: &[i32], queue: &Queue) -> Result<DynArray> {
    UsmArray::from_slice(values, queue).map(DynArray::from)
}

fn values(x: impl Into<DynExpr>) -> Vec<i32> {
    x.into().typed::<i32, IxDyn>().to_vec().unwrap()
}

#[test]
fn types_promote_as_in_numpy() -> Result<()> {
    let table = stored("promotions").into_typed::<i64, Ix2>()?.to_ndarray()?;
    for ((a, b), &common) in table.indexed_iter().filter(|(_, common)| **common >= 0) {
        let (a, b) = (DType::ALL[a], DType::ALL[b]);
        assert_eq!(a.promote(b), DType::ALL[common as usize], "{a} with {b}");
    }
    let queue = Queue::from_filter("native")?;
    let of = |dtype| DynExpr::full(&[2], 1, dtype, &queue);
    assert_eq!((of(DType::U8) + 1).dtype()?, DType::U8);
    assert_eq!((of(DType::U8) * 0.5).dtype()?, DType::F64);
    assert_eq!((2.5 * of(DType::F16)).dtype()?, DType::F16);
    assert_eq!(
        (of(DType::F32) + usm_ndarray::num_complex::Complex::new(0.0, 1.0)).dtype()?,
        DType::ComplexF32
    );
    assert_eq!(of(DType::Bool).sum().item()?, Value::Integer(2));
    assert!(message((of(DType::U8) + 256).eval()).contains("256 is out of range for u8"));
    assert!(message(of(DType::ComplexF32).max().eval()).contains("max does not take"));
    assert!(message((of(DType::F32) & 1).eval()).contains("does not take f32"));
    Ok(())
}

#[test]
fn views_share_their_elements() {
    on_every_device(|queue| {
        let x = vector(&[1, 2, 3, 4, 5, 6], queue)?;
        let (matrix, tail) = (x.to_shape(&[2, 3])?, x.slice(s![1..])?);
        matrix.t()?.index_axis(Axis(0), 0)?.assign(0)?;
        assert_eq!(values(&x), [0, 2, 3, 0, 5, 6]);
        tail.assign(x.slice(s![..-1])?)?;
        assert_eq!(values(&x), [0, 0, 2, 3, 0, 5]);
        x.put(Axis(0), x.slice(s![2..4])?, x.slice(s![..2])? + 9)?;
        x.place(x.expr().equal(0), -1)?;
        assert_eq!(values(&x), [-1, -1, 9, 9, -1, 5]);
        assert!(message(x.broadcast(&[2, 6])?.assign(1)).contains("read-only"));
        assert!(message(x.sliding_windows(Axis(0), 2)?.assign(1)).contains("read-only"));
        Ok(())
    });
}

#[test]
fn no_write_changes_an_earlier_value() {
    on_own_queues(|queue| {
        let x = vector(&[1, 2, 3], queue)?;
        let (stale, (queued, kept)) = (&x + 1, launches(queue, || (&x * 2).defer())?);
        let part = kept.slice(s![..;-2])?;
        let sum = (&part + 1).defer()?;
        x.assign(7)?;
        part.assign(0)?;
        assert_eq!((values(&kept), values(&sum), queued), (vec![0, 4, 0], vec![7, 3], 0));
        assert!(message(stale.eval()).contains("has been written since"));
        Ok(())
    });
}

#[test]
fn conversion_to_a_typed_array_copies_only_what_is_shared() {
    on_every_device(|queue| {
        let typed = UsmArray::from_slice(&[1, 2, 3], queue)?;
        let (address, x) = (typed.as_ptr(), DynArray::from(typed));
        assert!(message(x.clone().into_typed::<u8, Ix1>()).contains("i32"));
        assert!(message(x.clone().into_typed::<i32, Ix2>()).contains("rank 2"));
        assert_ne!(x.clone().into_typed::<i32, Ix1>()?.as_ptr(), address);
        assert_eq!(x.into_typed::<i32, Ix1>()?.as_ptr(), address);
        Ok(())
    });
}
