//! A lock-free hash table with open addressing and linear probing.
//!
//! A slot is a `u32`: 0 if it is empty, and otherwise one more than the position of a key. So keys
//! of any size need only 32-bit atomics. Of equal keys the last stays, whatever the timing. Keys
//! are equal as numbers are: -0 equals +0, and NaN equals nothing.
//!
//! The arguments are the keys and the table, then for a search the queries and an `i32` result for
//! each, and last as `i64` the number of work-items and the base-2 logarithm of the table's length.
//! The table starts as zeros, and has more slots than there are keys.

use crate::ir::{Atomic, Builder, Builtin, Kernel, Ty, Val};
use crate::ops::{Elem, sort_key};
use crate::{DType, Profile};

/// 2^64 divided by the golden ratio, for Knuth's multiplicative hashing.
const FIBONACCI: i128 = 0x9e37_79b9_7f4a_7c15;

/// Everything that the code of a hash table's kernel depends on, apart from the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HashTable {
    /// The real type of the keys.
    pub dtype: DType,
    /// Whether it gives the position of each query's key, or -1. Otherwise it inserts the keys.
    pub searches: bool,
    /// The size of a work-group.
    pub group_size: usize,
}

impl HashTable {
    /// Builds the kernel.
    pub fn build(self, profile: &Profile) -> Kernel {
        let b = Builder::new("hash_table", Some(self.group_size), profile.half_conversions);
        let buffer = |ty, is_written| b.buffer_param(ty, is_written);
        let (keys, table) = (buffer(self.dtype.storage(), false), buffer(Ty::U32, !self.searches));
        let search =
            self.searches.then(|| (buffer(self.dtype.storage(), false), buffer(Ty::I32, true)));
        let [count, bits] = [(); 2].map(|()| b.scalar_param(Ty::I64));
        let first = b.builtin(Builtin::GroupId, Ty::I64) * self.group_size;
        b.lanes((count - first).min(self.group_size), || {
            let item = first + b.builtin(Builtin::LocalId, Ty::I64);
            // Later keys go first, so that their equals have nothing to write.
            let at = if self.searches { item } else { count - 1 - item };
            let own = Elem::load(self.dtype, search.map_or(keys, |(queries, _)| queries), at);
            let (own_entry, none) = ((at + 1).convert(Ty::U32), b.literal(Ty::U32, 0));
            let (slot, found) = (b.var(hash(own, bits)), b.var(none));
            let is_number = if self.dtype.is_float() { !own.widen().is_nan() } else { at.eq(at) };
            let is_probing = b.var(is_number);
            b.repeat(
                || is_probing.get(),
                || {
                    let here = slot.get();
                    let entry = if self.searches {
                        table.load(here)
                    } else {
                        let entry = b.var(table.atomic_load(here));
                        let claim = || entry.set(table.compare_exchange(here, none, own_entry));
                        b.when(entry.get().eq(0), claim);
                        entry.get()
                    };
                    let other = Elem::load(self.dtype, keys, entry.max(1).convert(Ty::I64) - 1);
                    let is_equal = entry.ne(0) & key(other).eq(key(own));
                    if self.searches {
                        found.set(is_equal.select(entry, 0));
                    } else {
                        let replace = || _ = table.atomic(Atomic::Max, here, own_entry);
                        b.when(is_equal & entry.lt(own_entry), replace);
                    }
                    is_probing.set(entry.ne(0) & !is_equal);
                    slot.set((here + 1) & ((bits.like(1) << bits) - 1));
                },
            );
            if let Some((_, results)) = search {
                results.store(at, found.get().convert(Ty::I32) - 1);
            }
        });
        b.finish()
    }
}

/// Bits that are equal for equal numbers.
fn key(x: Elem<'_>) -> Val<'_> {
    let zero = x.re.builder().literal(x.dtype.storage().unsigned(), 0);
    if x.dtype.is_float() { sort_key(x, zero, zero) } else { x.stored()[0].bitcast(zero.ty()) }
}

/// The first slot to try, in a table of `2^bits`.
fn hash<'b>(x: Elem<'b>, bits: Val<'b>) -> Val<'b> {
    let mix = |word: Val<'b>| (word ^ word >> 32) * FIBONACCI;
    (mix(mix(key(x).convert(Ty::U64))) >> (-bits + 64).convert(Ty::U64)).convert(Ty::I64)
}
