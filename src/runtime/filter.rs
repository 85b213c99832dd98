//! The grammar of filter strings.

use crate::backend::{Backend, DeviceType};
use crate::error::{Error, Result};
use std::fmt::Display;

/// One entry of a filter string. A part that is left out matches anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Filter {
    pub backend: Option<Backend>,
    pub device_type: Option<DeviceType>,
    /// Counts the devices that match the other parts.
    pub index: Option<usize>,
    /// Whether it names SYCL's Level Zero back end, which dpctl has and this crate does not.
    pub is_level_zero: bool,
}

/// The entries of a comma list.
pub(super) fn parse(text: &str) -> Result<Vec<Filter>> {
    let entries = text.split(',').map(entry).collect::<Result<_, _>>();
    entries.map_err(|reason| Error::FilterSyntax { filter: text.into(), reason })
}

fn entry(text: &str) -> Result<Filter, String> {
    fn named<T: Copy + Display>(all: &[T], word: &str) -> Option<T> {
        all.iter().copied().find(|each| each.to_string().eq_ignore_ascii_case(word))
    }
    fn listed<T: Display>(all: &[T]) -> String {
        all.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
    }
    fn set<T>(part: &mut Option<T>, value: T, name: &str) -> Result<(), String> {
        part.replace(value).map_or(Ok(()), |_| Err(format!("it has more than one {name}")))
    }

    if text.split(':').count() > 3 {
        return Err("it has more than three parts".into());
    }
    let (mut filter, mut backend) = (Filter::default(), None);
    for word in text.split(':').map(str::trim).filter(|word| !word.is_empty()) {
        let is_level_zero = named(&["level_zero", "ext_oneapi_level_zero"], word).is_some();
        if is_level_zero || named(Backend::ALL, word).is_some() {
            set(&mut backend, word, "back end")?;
            (filter.backend, filter.is_level_zero) = (named(Backend::ALL, word), is_level_zero);
        } else if let Some(device_type) = named(DeviceType::ALL, word) {
            set(&mut filter.device_type, device_type, "type")?;
        } else if word.bytes().all(|byte| byte.is_ascii_digit()) {
            set(&mut filter.index, word.parse().unwrap_or(usize::MAX), "index")?;
        } else {
            let (backends, types) = (listed(Backend::ALL), listed(DeviceType::ALL));
            return Err(format!(
                "{word:?} is not a back end ({backends}), a type ({types}) or an index from 0"
            ));
        }
    }
    if filter == Filter::default() { Err("an entry is empty".into()) } else { Ok(filter) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_come_in_any_order_and_case() {
        let full = Filter {
            backend: Some(Backend::OpenCl),
            device_type: Some(DeviceType::Cpu),
            index: Some(1),
            is_level_zero: false,
        };
        for text in ["opencl:cpu:1", "1:cpu:opencl", " OpenCL : CPU : 1 "] {
            assert_eq!(parse(text).unwrap(), [full]);
        }
        let (typeless, bare) = (Filter { device_type: None, ..full }, Filter::default());
        assert_eq!(parse("opencl::1,1").unwrap(), [typeless, Filter { index: Some(1), ..bare }]);
    }

    #[test]
    fn level_zero_matches_nothing_and_points_to_opencl() {
        let error = crate::Device::from_filter("level_zero:gpu:0").unwrap_err();
        assert!(
            matches!(&error, Error::UnusableDevice { reason, .. } if reason.contains("opencl:gpu"))
        );
        let next = crate::Device::from_filter("Level_Zero,native").unwrap();
        assert_eq!(next.backend(), Backend::Native);
        assert!(parse("level_zero:opencl").is_err());
    }

    #[test]
    fn bad_syntax_is_refused() {
        for text in ["", " ", ":", "cpu,", "cpu:-1", "cpu:+1", "cpu:cpu", "0:1", "fpga", "cpu:::"] {
            assert!(matches!(parse(text), Err(Error::FilterSyntax { .. })), "{text:?}");
        }
    }
}
