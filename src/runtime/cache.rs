//! The one cache of a context: plans, and compiled kernels by description and by code.

use crate::error::Result;
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};
use smallvec::SmallVec;
use std::any::{Any, TypeId};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// The most bytes of entries. Past that, those that were least used go first.
const CAPACITY: u64 = 64 << 20;

/// An entry counts as at least this much.
const MIN_WEIGHT: usize = 4 << 10;

/// All the bytes that are hashed into it, not a digest, so that keys never collide.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct CacheKey(SmallVec<[u64; 64]>);

impl CacheKey {
    /// The key of a description, which differs from that of any value of another type.
    pub fn of<T: Hash + 'static>(description: &T) -> Self {
        let mut key = Self::default();
        (TypeId::of::<T>(), description).hash(&mut key);
        key
    }
}

impl Hash for CacheKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Hasher for CacheKey {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.0.push(u64::from_ne_bytes(word)));
        rest.iter().for_each(|&byte| self.0.push(byte.into()));
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.0.push(word as u64);
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is compared, not summed")
    }
}

/// What the cache can hold. It must not hold a queue or a context, which would then never be freed.
pub(crate) trait Cached: Any + Send + Sync {
    /// Roughly how much memory it takes. The default is for the driver's copy of a kernel, which we
    /// cannot measure.
    fn bytes(&self) -> usize {
        16 << 10
    }
}

#[derive(Clone)]
struct Bytes;

impl Weighter<Vec<u64>, Arc<dyn Cached>> for Bytes {
    fn weight(&self, key: &Vec<u64>, value: &Arc<dyn Cached>) -> u64 {
        (size_of_val(&key[..]) + value.bytes()).max(MIN_WEIGHT) as u64
    }
}

pub(super) struct ContextCache(Cache<Vec<u64>, Arc<dyn Cached>, Bytes>);

impl Default for ContextCache {
    fn default() -> Self {
        let entries = CAPACITY as usize / MIN_WEIGHT;
        // With one shard, a single entry may take nearly all of the capacity.
        let mut options = OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(entries).weight_capacity(CAPACITY);
        let options = options.build().expect("both capacities are given");
        Self(Cache::with_options(options, Bytes, Default::default(), Default::default()))
    }
}

impl ContextCache {
    /// Appends the type and the device's position to the key, and gives its value if there is one.
    pub fn get<T: Cached>(&self, key: &mut CacheKey, device: usize) -> Option<Arc<T>> {
        (TypeId::of::<T>(), device).hash(key);
        let value: Arc<dyn Any + Send + Sync> = self.0.get(&key.0[..])?;
        Some(value.downcast().expect("the type is part of the key"))
    }

    /// The key is one that [`Self::get`] has completed.
    pub fn insert(&self, key: &CacheKey, value: Arc<dyn Cached>) {
        self.0.insert(key.0.to_vec(), value);
    }

    /// The value of this type for a key and a device's position, made now if there is none. Other
    /// threads that want it meanwhile wait for this one.
    #[inline]
    pub fn get_or_make<T: Cached>(
        &self,
        key: &mut CacheKey,
        device: usize,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        (TypeId::of::<T>(), device).hash(key);
        let make = || make().map(|value| Arc::new(value) as Arc<dyn Cached>);
        let value: Arc<dyn Any + Send + Sync> = self.0.get_or_insert_with(&key.0[..], make)?;
        Ok(value.downcast().expect("the type is part of the key"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{Context, Device, Queue};

    impl Cached for usize {}

    #[test]
    fn an_entry_in_use_outlasts_any_number_that_are_used_once() -> Result<()> {
        let device = Device::from_filter("native")?;
        let queue = Queue::in_context(&Context::new(&device)?, &device)?;
        let get = |key: usize, new: usize| queue.cached(CacheKey::of(&key), || Ok(new));
        let most = CAPACITY as usize / (0usize.bytes() + size_of::<[u64; 4]>());
        for key in 0..5 * most {
            assert_eq!([*get(0, key)?, *get(key, key)?], [0, key]);
        }
        assert!((most * 9 / 10..=most).contains(&queue.context().cache().0.len()));
        Ok(())
    }
}
