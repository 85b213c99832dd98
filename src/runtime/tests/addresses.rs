//! Arrays on a device whose addresses differ from the host's pointers.

use crate::backend::tests::disjoint;
use crate::prelude::*;
use crate::{DlpackOptions, Error, Result, UsmMemory};
use ndarray::{Array, array};

const KINDS: [UsmKind; 3] = [UsmKind::Device, UsmKind::Shared, UsmKind::Host];

pub(in crate::runtime) fn disjoint_queue() -> Result<Queue> {
    let platform = disjoint::platform();
    super::queue_on(platform.clone(), platform.devices()[0].clone())
}

#[test]
fn kernels_and_libraries_get_addresses() -> Result<()> {
    let queue = &disjoint_queue()?;
    let host = Array::from_shape_fn((150, 150), |(i, j)| ((i * 7 + j) % 11) as f32);
    for kind in KINDS {
        let mut a = UsmArray::from_ndarray(&host, (queue, kind))?;
        assert_eq!(a.dot(&a.t()).to_ndarray()?, host.dot(&host.t()));
        let mut sorted = host.row(3).to_vec();
        sorted.sort_by(f32::total_cmp);
        assert_eq!(a.slice(s![3, ..]).sort(Axis(0)).to_vec()?, sorted);
        a.update(|a| a.slice(s![..;-1, ..]) + 1.0)?;
        assert_eq!(a.to_ndarray()?, &host.slice(s![..;-1, ..]) + 1.0);

        let mut b = UsmArray::from_slice(&[5i64, 6, 7], (queue, kind))?;
        let indices = UsmArray::from_slice(&[2i64, 0], (queue, kind))?;
        assert_eq!(b.select(Axis(0), &indices).to_vec()?, [7, 5]);
        b.scatter_add(Axis(0), &indices, 10)?;
        assert_eq!(b.extract(b.greater(6))?.to_vec()?, [15, 17]);
    }
    Ok(())
}

#[test]
fn the_host_gets_pointers() -> Result<()> {
    let queue = &disjoint_queue()?;
    for kind in [UsmKind::Shared, UsmKind::Host] {
        let mut a = UsmArray::range(0i32, 6, 1, (queue, kind))?;
        a.slice_mut(s![1..;-2]).as_ndarray_mut()?[0] = 50;
        assert_eq!(a.as_ndarray()?, array![0, 1, 2, 3, 4, 50]);
        assert_eq!(a.as_ndarray()?.as_ptr(), a.as_ptr());
        let odd = UsmView::from_ndarray(a.as_ndarray()?.slice_move(s![1..;2]))?;
        assert_eq!(odd.sum().item()?, 54);

        let mut memory = UsmMemory::new(4, (queue, kind))?;
        memory.copy_from_host(&[1, 2])?;
        memory.as_bytes_mut()?[3] = 4;
        assert_eq!(UsmArray::<u8, _>::from_memory(memory, 2, &[-2], 3)?.to_vec()?, [4, 2]);
    }
    Ok(())
}

#[test]
fn copies_cross_between_all_kinds_and_queues() -> Result<()> {
    let queue = &disjoint_queue()?;
    for other in [queue.clone(), disjoint_queue()?, Queue::from_filter("native")?] {
        for (here, there) in KINDS.into_iter().flat_map(|here| KINDS.map(|there| (here, there))) {
            let a = UsmArray::from_slice(&[1, 2, 3], (queue, here))?;
            let sent = a.slice(s![1..]).copy_to((&other, there))?;
            assert_eq!(sent.copy_to((queue, here))?.to_vec()?, [2, 3], "{here} and {there}");
        }
    }
    Ok(())
}

#[test]
fn an_import_finds_the_address_of_a_pointer() -> Result<()> {
    let queue = &disjoint_queue()?;
    for kind in KINDS {
        let mut a = UsmArray::range(0i32, 6, 1, (queue, kind))?.slice_move(s![2..]);
        let first = a.as_ptr();
        assert_eq!(UsmKind::of_pointer(first.cast(), queue.context()), Some(kind));
        assert_eq!(UsmView::<i32, Ix1>::from_usm(&a)?.sum().item()?, 14);
        // SAFETY: the owner is handed over.
        let a = unsafe { UsmArray::<i32, Ix1>::from_interface(&a.usm_interface_mut(), a) }?;
        let a = UsmArray::<i32, Ix1>::from_dlpack(a.into_dlpack(DlpackOptions::new())?, queue)?;
        assert_eq!((a.as_ptr(), (&a + 1).to_vec()?), (first, vec![3, 4, 5, 6]));
    }
    let native = UsmArray::from_slice(&[1], &Queue::from_filter("native")?)?;
    let imported =
        UsmArray::<i32, Ix1>::from_dlpack(native.into_dlpack(DlpackOptions::new())?, queue);
    assert!(matches!(imported, Err(Error::NotUsm { .. })));
    Ok(())
}
