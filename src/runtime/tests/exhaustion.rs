//! Memory that really runs out.

use crate::backend::tests::{is_alone, skip};
use crate::prelude::*;
use crate::runtime::Allocation;
use crate::{Context, Error, Result};

/// Takes ever smaller blocks until 2 MiB cannot be allocated. They are never accessed.
fn exhaust(queue: &Queue) -> Vec<Allocation> {
    let (mut blocks, largest) = (Vec::new(), queue.device().max_allocation_bytes());
    for bytes in (2..).map(|halvings| largest >> halvings).take_while(|&bytes| bytes >= 1 << 20) {
        let refusal = loop {
            match queue.allocate(bytes, UsmKind::Device) {
                Ok(block) => blocks.push(block),
                Err(error) => break error,
            }
        };
        assert!(matches!(refusal, Error::OutOfMemory { .. }), "{refusal}");
    }
    blocks
}

fn work(queue: &Queue) -> Result<()> {
    let a = UsmArray::<i32, _>::ones(1 << 22, queue)?;
    assert_eq!((&a * 3).sum().item()?, 3 << 22);
    Ok(())
}

/// A GPU is filled only if `USM_TEST_THOROUGH` is set, since other tests may be using it.
#[test]
fn work_goes_on_in_any_context_after_a_device_was_full() -> Result<()> {
    if !is_alone() {
        return Ok(());
    }
    let queue = Queue::new()?;
    let device = queue.device();
    if !device.0.info.shares_host_memory && std::env::var_os("USM_TEST_THOROUGH").is_none() {
        skip("filling a GPU needs USM_TEST_THOROUGH");
        return Ok(());
    }
    let blocks = exhaust(&queue);
    assert!(!blocks.is_empty() && queue.stats().bytes_in_use <= device.memory_bytes());
    assert!(work(&queue).is_err());
    // It all stays in the pool.
    drop(blocks);
    work(&Queue::in_context(&Context::new(device)?, device)?)?;
    work(&queue)
}

#[test]
fn devices_in_the_hosts_memory_share_its_size() -> Result<()> {
    if !is_alone() {
        return Ok(());
    }
    let (host, queue) = (Queue::from_filter("native")?, Queue::new()?);
    let blocks = exhaust(&host);
    let pinned = || queue.allocate(4 << 20, UsmKind::Host).map(drop);
    assert!(matches!(pinned(), Err(Error::OutOfMemory { .. })));
    drop(blocks);
    pinned()
}
