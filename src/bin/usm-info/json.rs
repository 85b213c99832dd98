//! The report for programs. A JSON crate would be built for every user of the library too.

use crate::survey::{Entry, Survey};

const NULL: &str = "null";

pub fn report(survey: &Survey) -> String {
    let devices = survey.devices.iter().map(|entry| device(survey, entry));
    let problems = (survey.problems.iter())
        .map(|(what, reason)| object([("what", string(what)), ("reason", string(reason))]));
    let default = survey.default.as_ref();
    let report = object([
        ("version", string(env!("CARGO_PKG_VERSION"))),
        ("default", default.map_or(NULL.into(), |device| string(device.filter_string()))),
        ("default_error", default.err().map_or(NULL.into(), string)),
        ("devices", nested('[', devices, ']')),
        ("problems", nested('[', problems, ']')),
    ]);
    report + "\n"
}

fn device(survey: &Survey, Entry { device, check }: &Entry) -> String {
    let check = check.as_ref().map_or(NULL.into(), |outcome| {
        let error = outcome.as_ref().err().map_or(NULL.into(), string);
        object([("passed", outcome.is_ok().to_string()), ("error", error)])
    });
    object([
        ("filter", string(device.filter_string())),
        ("is_default", survey.is_default(device).to_string()),
        ("backend", string(device.backend())),
        ("type", string(device.device_type())),
        ("name", string(device.name())),
        ("vendor", string(device.vendor())),
        ("driver", string(device.driver_version())),
        ("pci_address", device.pci_address().map_or(NULL.into(), string)),
        ("memory_bytes", device.memory_bytes().to_string()),
        ("max_allocation_bytes", device.max_allocation_bytes().to_string()),
        ("compute_units", device.compute_units().to_string()),
        ("max_work_group_size", device.max_work_group_size().to_string()),
        ("local_memory_bytes", device.local_memory_bytes().to_string()),
        ("has_f16", device.has_f16().to_string()),
        ("has_f64", device.has_f64().to_string()),
        ("has_f32_subnormals", device.has_f32_subnormals().to_string()),
        ("check", check),
    ])
}

fn object<const N: usize>(fields: [(&str, String); N]) -> String {
    nested('{', fields.iter().map(|(name, value)| format!("\"{name}\": {value}")), '}')
}

/// Items on lines of their own, indented.
fn nested(open: char, items: impl Iterator<Item = String>, close: char) -> String {
    match items.collect::<Vec<_>>().join(",\n").replace('\n', "\n  ") {
        inside if inside.is_empty() => format!("{open}{close}"),
        inside => format!("{open}\n  {inside}\n{close}"),
    }
}

fn string(text: impl ToString) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ..' ' => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", text.to_string().chars().map(escape).collect::<String>())
}
