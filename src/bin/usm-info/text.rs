//! The report for people.

use crate::survey::{Entry, Survey};

pub fn report(survey: &Survey) -> String {
    let mut blocks: Vec<_> = survey.devices.iter().map(|entry| device(survey, entry)).collect();
    for (what, reason) in &survey.problems {
        blocks.push(format!("{what}: not available\n  {reason}\n"));
    }
    if let Err(reason) = &survey.default {
        blocks.push(format!("no default device; is USM_DEVICE right?\n  {reason}\n"));
    }
    blocks.join("\n")
}

fn device(survey: &Survey, Entry { device, check }: &Entry) -> String {
    let (memory, block) = (size(device.memory_bytes()), size(device.max_allocation_bytes()));
    let (items, local) = (device.max_work_group_size(), size(device.local_memory_bytes()));
    let f64 = match (device.has_f64(), survey.is_default(device)) {
        (true, _) => "yes",
        (false, true) => "no",
        (false, false) => "no, so it is used only when it is named",
    };
    let mut rows = vec![
        ("name", device.name().to_string()),
        ("vendor", device.vendor().into()),
        ("driver", device.driver_version().into()),
        ("memory", format!("{memory}, in blocks of up to {block}")),
        ("compute units", device.compute_units().to_string()),
        ("work-groups", format!("up to {items} work-items, with {local} of local memory")),
        ("f64", f64.into()),
        (
            "f32 subnormals",
            if device.has_f32_subnormals() { "kept" } else { "flushed to zero" }.into(),
        ),
        ("f16", if device.has_f16() { "in hardware" } else { "through f32" }.into()),
    ];
    if let Some(address) = device.pci_address() {
        let others = survey
            .devices
            .iter()
            .map(|it| &it.device)
            .filter(|it| *it != device && it.pci_address() == device.pci_address());
        rows.push((
            "card",
            others.fold(format!("PCI {address}"), |text, it| {
                format!("{text}, also {}", it.filter_string())
            }),
        ));
    }
    match check {
        Some(Ok(())) => rows.push(("check", "passed".into())),
        Some(Err(reason)) => rows.push(("check", format!("FAILED: {reason}"))),
        None => {}
    }
    let mark = if survey.is_default(device) { " (default)" } else { "" };
    let rows: String = rows.iter().map(|(name, value)| format!("  {name:16}{value}\n")).collect();
    format!("{}{mark}\n{rows}", device.filter_string())
}

fn size(bytes: usize) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB"];
    let power = (bytes.max(1).ilog2() as usize / 10).min(units.len() - 1);
    let number = format!("{:.1}", bytes as f64 / 1024f64.powi(power as i32));
    format!("{} {}", number.trim_end_matches(".0"), units[power])
}
