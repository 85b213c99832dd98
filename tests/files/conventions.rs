//! The standard traits, and those of approx and serde.

use crate::support::{on_every_device, own_queue};
use approx::{assert_abs_diff_eq, assert_abs_diff_ne, assert_relative_eq, assert_relative_ne};
use approx::{assert_ulps_eq, assert_ulps_ne};
use usm_ndarray::ndarray::{Array1, Array2, array};
use usm_ndarray::{Result, prelude::*};

#[test]
fn equality_is_ndarrays_on_one_queue_on_two_and_with_the_host() {
    let hosts = [
        array![[1f32, 0.0], [1.0, 0.0]],
        array![[1.0, -0.0], [1.0, 0.0]],
        array![[1.0, 0.0], [1.0, f32::NAN]],
        array![[1.0, 0.0], [1.0, 2.0]],
        array![[1.0, 0.0]],
        Array2::zeros((0, 2)),
        Array2::zeros((2, 0)),
    ];
    on_every_device(|queue| {
        let other = own_queue(queue.device())?;
        for (x, y) in hosts.iter().flat_map(|x| hosts.iter().map(move |y| (x, y))) {
            let ours = UsmArray::from_ndarray(x, queue)?;
            let near = UsmArray::from_ndarray(y, queue)?;
            let answers = [ours == near, ours.view() == near.copy_to(&other)?, *ours == y.view()];
            assert_eq!(answers, [x == y; 3], "{x} and {y}");
        }
        Ok(())
    });
}

#[test]
fn approx_compares_every_pair_and_the_shapes() {
    on_every_device(|queue| {
        let a = UsmArray::from_slice(&[1f32, 1000.0], queue)?;
        let b = UsmArray::from_slice(&[1f32, 1000.5], queue)?;
        assert_abs_diff_eq!(a, b, epsilon = 0.5);
        assert_abs_diff_ne!(a, b, epsilon = 0.4);
        assert_abs_diff_ne!(a, a.slice(s![..1]), epsilon = 1e9);
        assert_relative_eq!(a.view(), b, max_relative = 1e-3);
        assert_relative_ne!(a.view(), b, max_relative = 1e-4);
        assert_ulps_eq!(a, array![1.0, 1000f32.next_up()], max_ulps = 1);
        assert_ulps_ne!(a, array![1.0, 1000f32.next_up().next_up()], max_ulps = 1);
        Ok(())
    });
}

#[test]
fn try_from_goes_to_the_default_queue_and_back() -> Result<()> {
    let host = array![[1i32, 2], [3, 4]];
    let a = UsmArray2::try_from(&host)?;
    assert_eq!((a.queue(), a.kind()), (&Queue::new()?, UsmKind::Device));
    assert_eq!(Array2::try_from(&a)?, host);
    assert_eq!(Array2::try_from(UsmArray::try_from(host.t())?)?, host.t());
    assert_eq!(Array1::try_from(a.sum_axis(Axis(0)))?, array![4, 6]);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn serde_uses_ndarrays_form() -> Result<()> {
    let host = array![[1, 2, 3], [4, 5, 6]];
    let text = serde_json::to_string(&UsmArray::try_from(&host)?.t()).unwrap();
    assert_eq!(text, serde_json::to_string(&host.t()).unwrap());
    assert_eq!(serde_json::from_str::<UsmArray2<i32>>(&text).unwrap(), host.t());
    assert!(serde_json::from_str::<UsmArray2<i32>>(&text.replace("6]", "6,7]")).is_err());
    Ok(())
}

#[cfg(feature = "tracing")]
#[test]
fn tracing_sees_builds_allocations_copies_and_launches() {
    use std::sync::{Arc, Mutex};
    use tracing::{Event, Metadata, field::Field, span};

    /// Keeps the message of each event.
    struct Log(Arc<Mutex<Vec<String>>>);
    impl tracing::Subscriber for Log {
        fn event(&self, event: &Event<'_>) {
            event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
                if field.name() == "message" {
                    self.0.lock().unwrap().push(format!("{value:?}"));
                }
            });
        }
        fn enabled(&self, _: &Metadata<'_>) -> bool {
            true
        }
        fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
            span::Id::from_u64(1)
        }
        fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
        fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
        fn enter(&self, _: &span::Id) {}
        fn exit(&self, _: &span::Id) {}
    }

    if !crate::support::is_rerun_with(&[]) {
        return;
    }
    let log = Arc::default();
    tracing::subscriber::set_global_default(Log(Arc::clone(&log))).unwrap();
    crate::support::on_own_queues(|queue| {
        UsmArray::from_slice(&[1.0, 2.0], queue)?.cast::<f32>().sum().item()?;
        let messages = std::mem::take(&mut *log.lock().unwrap());
        for expected in ["allocate", "copy", "built", "launch"] {
            assert!(messages.iter().any(|message| message == expected), "{messages:?}");
        }
        Ok(())
    });
}
