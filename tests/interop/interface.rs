//! The USM array interface, and the forms of `syclobj`.

use crate::support::samples::Sample;
use crate::support::{assert_same, on_every_device, on_own_queues, own_queue};
use crate::support::{random_array, random_shape, rounds, scattered};
use crate::{KINDS, bad_field, eventually};
use std::sync::{Arc, mpsc};
use usm_ndarray::half::{bf16, f16};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{prelude::*, *};

/// Adopts the elements of `owner`, under an interface that `change` has edited.
fn adopt<T: Element, U: Element>(
    mut owner: UsmArray<T, Ix1>,
    change: impl FnOnce(&mut UsmInterface),
) -> Result<UsmArray<U, IxDyn>> {
    let mut interface = owner.usm_interface_mut();
    change(&mut interface);
    // SAFETY: the owner is handed over, and whatever leaves its block is refused.
    unsafe { UsmArray::from_interface(&interface, owner) }
}

#[test]
fn views_describe_themselves_as_dpctls_do() {
    on_every_device(|queue| {
        let mut a = UsmArray::<f32, _>::zeros(12, queue)?;
        let grid = a.to_shape((3, 4))?;
        for (interface, shape, strides, offset) in [
            (grid.usm_interface(), vec![3, 4], None, 0),
            (grid.t().usm_interface(), vec![4, 3], Some(vec![1, 4]), 0),
            (a.slice(s![2..;3]).usm_interface(), vec![4], Some(vec![3]), 2),
            (a.slice(s![..;-1]).usm_interface(), vec![12], Some(vec![-1]), 11),
            (a.slice(s![5]).usm_interface(), vec![], None, 5),
        ] {
            let UsmInterface { version, data, writable, .. } = interface;
            assert_eq!((version, data, writable), (1, a.as_ptr() as usize, false));
            assert_eq!(
                (interface.shape, interface.strides, interface.offset),
                (shape, strides, offset)
            );
        }
        drop(grid);
        assert!(a.usm_interface_mut().writable);
        Ok(())
    });
}

#[test]
fn each_element_type_has_numpys_name_and_comes_back() {
    fn check<T: Sample>(queue: &Queue, name: &str) -> Result<()> {
        if T::is_on(queue) {
            let values = [T::small(0), T::small(1)];
            let a = UsmArray::from_slice(&values, queue)?;
            assert_eq!(a.usm_interface().typestr, name);
            assert_eq!(UsmView::<T, Ix1>::from_usm(&a)?.to_vec()?, values);
        }
        Ok(())
    }
    on_every_device(|queue| {
        macro_rules! names {
            ($($t:ty = $name:literal),*) => { $(check::<$t>(queue, $name)?;)* };
        }
        names!(bool = "|b1", i8 = "|i1", i64 = "|i8", u8 = "|u1", u16 = "|u2", f16 = "|f2");
        names!(bf16 = "<V2", f64 = "|f8", Complex<f32> = "|c8", Complex<f64> = "|c16");
        for name in ["|f4", "<f4", "=f4", "f4"] {
            adopt::<_, f32>(UsmArray::from_slice(&[1f32], queue)?, |i| i.typestr = name.into())?;
        }
        Ok(())
    });
}

#[test]
fn any_layout_is_borrowed_and_adopted_in_place() {
    on_every_device(|queue| {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..rounds(queue, 100, 6) {
            let shape = random_shape(&mut rng, 4, 500);
            let host = random_array(&mut rng, &shape, |rng| rng.i32(-99..99));
            let mut a = scattered(&mut rng, &host, queue)?;
            let facts = (a.as_ptr(), a.kind());
            let view = UsmView::<i32, IxDyn>::from_usm(&a)?;
            assert_eq!((view.as_ptr(), view.kind(), view.offset()), (facts.0, facts.1, a.offset()));
            assert_same(&view.to_ndarray()?, &host, &view);

            let interface = a.usm_interface_mut();
            // SAFETY: the owner is handed over.
            let mut b = unsafe { UsmArray::<i32, IxDyn>::from_interface(&interface, a) }?;
            b += 1;
            assert_eq!((b.as_ptr(), b.kind()), facts);
            assert_same(&UsmView::<i32, IxDyn>::from_usm(&b)?.to_ndarray()?, &(host + 1), &b);
        }
        let empty = UsmArray::<i32, _>::zeros((0, 3), queue)?;
        assert_eq!(UsmView::<i32, Ix2>::from_usm(&empty)?.shape(), [0, 3]);
        Ok(())
    });
}

#[test]
fn an_empty_array_shows_a_pointer_that_is_usm() {
    on_own_queues(|queue| {
        for kind in KINDS {
            let empty = UsmArray::<f32, _>::zeros((0, 3), (queue, kind))?;
            let data = empty.usm_interface().data;
            queue.trim()?;
            assert_eq!(UsmKind::of_pointer(data as _, queue.context()), Some(kind));
            assert_eq!(empty.usm_interface().data, data);
            assert_eq!(UsmView::<f32, Ix2>::from_usm(&empty)?.kind(), kind);
        }
        assert_eq!(queue.stats().bytes_in_use, 0);
        Ok(())
    });
}

#[test]
fn a_malformed_interface_is_an_error_that_names_the_field() {
    on_own_queues(|queue| {
        let (plain, stranger) = ([0f32; 12], own_queue(queue.device())?);
        let field = |change: &dyn Fn(&mut UsmInterface)| {
            bad_field(adopt::<f32, f32>(UsmArray::zeros(12, queue).unwrap(), change))
        };
        assert_eq!(field(&|i| i.version = 2), "version");
        assert_eq!(field(&|i| i.data = 0), "data");
        assert_eq!(field(&|i| i.data = plain.as_ptr() as usize), "data");
        assert_eq!(field(&|i| i.data += 2), "data");
        assert_eq!(field(&|i| i.syclobj = SyclObj::Queue(stranger.clone())), "data");
        assert_eq!(field(&|i| i.syclobj = SyclObj::Context(stranger.context().clone())), "data");
        for name in [">f4", "|i4", "|f3", "", "float32", "<<f4"] {
            assert_eq!(field(&|i| i.typestr = name.into()), "typestr");
        }
        assert_eq!(field(&|i| i.strides = Some(vec![1, 1])), "strides");
        assert_eq!(field(&|i| i.strides = Some(vec![0])), "strides");
        assert_eq!(field(&|i| i.strides = Some(vec![-1])), "shape");
        assert_eq!(field(&|i| i.shape = vec![13]), "shape");
        for offset in [-1, 12, isize::MIN, isize::MAX] {
            assert_eq!(field(&|i| i.offset = offset), "offset");
        }
        assert_eq!(field(&|i| i.writable = false), "writable");

        let bytes = UsmArray::from_slice(&[0u8, 1, 2], queue)?;
        assert_eq!(bad_field(adopt::<_, bool>(bytes, |i| i.typestr = "|b1".into())), "data");
        let a = UsmArray::<f32, _>::zeros(12, queue)?;
        assert!(matches!(UsmView::<f32, Ix2>::from_usm(&a), Err(Error::Rank { .. })));
        Ok(())
    });
}

#[test]
fn complex_numbers_need_only_the_alignment_of_their_parts() {
    on_every_device(|queue| {
        let parts = UsmArray::range(0f32, 201.0, 1.0, queue)?;
        let z = adopt::<_, Complex<f32>>(parts, |i| {
            (i.data, i.shape, i.typestr) = (i.data + 4, vec![100], "|c8".into());
        })?;
        let expected = (0..100).map(|i| Complex::new(4 * i + 2, 4 * i + 4));
        let expected: Vec<_> = expected.map(|z| Complex::new(z.re as f32, z.im as f32)).collect();
        assert_eq!((&z + &z).to_vec()?, expected);

        // Every element is 1 + i, and the matrices are large enough for a library.
        let ones = UsmArray::from_slice(&vec![1f32; 1 + 2 * 128 * 128], queue)?;
        let z = adopt::<_, Complex<f32>>(ones, |i| {
            (i.data, i.shape, i.typestr) = (i.data + 4, vec![128, 128], "|c8".into());
        })?;
        let z = z.into_dimensionality::<Ix2>()?;
        assert!(z.dot(&z).to_vec()?.iter().all(|&sum| sum == Complex::new(0.0, 256.0)));
        Ok(())
    });
}

#[test]
fn a_block_takes_only_contiguous_elements_and_never_the_gaps() {
    on_every_device(|queue| {
        let block = |info: ndarray::Slice| {
            let mut part =
                UsmArray::range(0u16, 8, 1, (queue, UsmKind::Host))?.slice_move(s![info]);
            // SAFETY: the owner is handed over.
            unsafe { UsmMemory::from_interface(&part.usm_interface_mut(), part) }
        };
        let memory = block((2..4).into())?;
        assert_eq!(memory.as_bytes()?, [2u16, 3].map(u16::to_ne_bytes).concat());
        assert_eq!(UsmView::<u8, Ix1>::from_usm(&memory)?.sum().item()?, 5);
        assert_eq!(bad_field(block(ndarray::Slice::new(0, None, 2))), "strides");
        assert!(matches!(block((2..2).into()), Err(Error::ZeroBytes { .. })));

        let gappy = UsmArray::range(0, 8, 1, queue)?.slice_move(s![..;2]);
        assert!(adopt::<i32, i32>(gappy, |_| ())?.into_memory().is_err());
        Ok(())
    });
}

#[test]
fn an_owner_outlives_the_work_on_its_memory() {
    /// Says what the last element holds at the moment when it is dropped.
    struct Witness(UsmArray<i32, Ix1>, mpsc::Sender<i32>);
    impl Drop for Witness {
        fn drop(&mut self) {
            // SAFETY: the memory is shared, and no work on it is left.
            self.1.send(unsafe { self.0.as_ptr().add(self.0.len() - 1).read() }).unwrap();
        }
    }
    on_own_queues(|queue| {
        let (report, seen) = mpsc::channel();
        let mut owner = UsmArray::<i32, _>::zeros(1 << 22, (queue, UsmKind::Shared))?;
        let interface = owner.usm_interface_mut();
        // SAFETY: the owner is handed over.
        let mut a =
            unsafe { UsmArray::<i32, Ix1>::from_interface(&interface, Witness(owner, report)) }?;
        (0..20).for_each(|_| a += 1);
        drop(a);
        assert_eq!(seen.iter().collect::<Vec<_>>(), [20]);
        eventually(|| queue.stats().bytes_in_use == 0);
        Ok(())
    });
}

#[test]
fn every_form_of_syclobj_gives_the_queue() {
    #[derive(Debug)]
    struct Provider(Capsule);
    impl CapsuleProvider for Provider {
        fn capsule(&self) -> Capsule {
            self.0.clone()
        }
    }
    on_every_device(|queue| {
        let context = queue.context();
        for kind in KINDS {
            let memory = UsmMemory::new(8, (queue, kind))?;
            for syclobj in [
                SyclObj::Filter(queue.device().filter_string()),
                SyclObj::Queue(queue.clone()),
                SyclObj::Context(context.clone()),
                SyclObj::Capsule(queue.to_capsule()),
                SyclObj::Capsule(context.to_capsule()),
                SyclObj::Provider(Arc::new(Provider(queue.to_capsule()))),
                SyclObj::Provider(Arc::new(Provider(context.to_capsule()))),
            ] {
                let inside = memory.as_ptr().wrapping_add(7);
                assert_eq!(queue_from_ptr_and_syclobj(inside, &syclobj)?, *queue);
            }
        }
        let own = SyclObj::Context(Context::new(queue.device())?);
        assert!(matches!(queue_from_ptr_and_syclobj(&0, &own), Err(Error::NotUsm { .. })));
        let nonsense = queue_from_ptr_and_syclobj(&0, &SyclObj::Filter("cpu:cpu".into()));
        assert!(matches!(nonsense, Err(Error::FilterSyntax { .. })));
        Ok(())
    });
}

#[test]
fn our_raw_handles_lead_back_to_our_queue_and_context() {
    on_own_queues(|queue| {
        let (capsule, device) = (queue.to_capsule(), queue.device());
        assert_eq!(capsule.opencl_queue().is_some(), device.backend() == Backend::OpenCl);
        assert_eq!(capsule.cuda_stream().is_some(), device.backend() == Backend::Cuda);
        // SAFETY: `capsule` keeps the handles alive, and a null stream is CUDA's default one.
        unsafe {
            if let Some((raw, context)) = capsule.opencl_queue().zip(capsule.opencl_context()) {
                assert_eq!(Capsule::from_opencl_queue(raw)?.queue(), Some(queue));
                assert_eq!(Capsule::from_opencl_context(context)?.context(), queue.context());
            }
            let legacy = Capsule::from_cuda_stream(device, std::ptr::null_mut(), ());
            let Some(raw) = capsule.cuda_stream() else {
                return legacy.map_or(Ok(()), |c| panic!("{c:?}"));
            };
            assert_eq!(Capsule::from_cuda_stream(device, raw, ())?.queue(), Some(queue));
            let a = UsmArray::range(0i32, 10, 1, legacy?.queue().unwrap())?;
            assert_eq!(a.sum().item()?, 45);
        }
        Ok(())
    });
}
