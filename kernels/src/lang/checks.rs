//! Bounds checks. An access that fails one is skipped, and recorded in the work-item's status.

use super::bounds::{CheckSite, Indexed};
use super::data::Data;
use super::pointer::{BoundsCheck, Pointer};
use super::tracer::Tracer;
use crate::ir::Val;

impl<'b> Tracer<'b> {
    /// The check of `index < len`, unless range analysis proves it or the kernel is unchecked.
    pub fn check(
        &mut self,
        index: Val<'b>,
        len: Val<'b>,
        indexed: Indexed,
    ) -> Option<BoundsCheck<'b>> {
        if self.ranges.is_less(index, len) {
            return None;
        }
        self.sites.push(CheckSite { indexed, bound: self.ranges.bound(index) });
        let site = self.sites.len() - 1;
        self.status.map(|_| BoundsCheck { is_in_bounds: index.lt(len), index, site })
    }

    pub fn check_array(
        &mut self,
        index: Val<'b>,
        len: usize,
        text: &str,
    ) -> Option<BoundsCheck<'b>> {
        self.check(index, index.like(len), Indexed::Array { text: text.into(), len })
    }

    /// Emits `access` under its checks, and records the first that fails.
    pub fn checked(&self, checks: &[BoundsCheck<'b>], access: impl FnOnce()) {
        let all = checks.iter().map(|check| check.is_in_bounds).reduce(|a, b| a & b);
        let Some((all, status)) = all.zip(self.status) else { return access() };
        self.b.branch(all, access, || {
            let (mut site, mut index) = (status.site.get(), status.index.get());
            for check in checks {
                let is_first = site.eq(0) & !check.is_in_bounds;
                site = site.unless(is_first, check.site + 1);
                index = index.unless(is_first, check.index);
            }
            status.site.set(site);
            status.index.set(index);
        });
    }

    /// The result of `access` under a pointer's checks, or zero if one fails.
    pub fn checked_read(
        &self,
        pointer: &Pointer<'b>,
        access: impl FnOnce() -> Data<'b>,
    ) -> Data<'b> {
        if pointer.checks.is_empty() {
            return access();
        }
        let ty = pointer.ty();
        let zeros = Data::constant(self.b, &ty, &[]).values();
        let vars: Vec<_> = zeros.into_iter().map(|zero| self.b.var(zero)).collect();
        self.checked(&pointer.checks, || {
            vars.iter().zip(access().values()).for_each(|(var, value)| var.set(value));
        });
        Data::from_values(&ty, vars.iter().map(|var| var.get()))
    }
}
