//! A map that only grows. A look-up writes nothing, so any number of threads read it at full speed.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use foldhash::fast::FixedState;

use crate::Result;
use crate::sync::Mutex;

/// Each level of the tree branches on this many bits of the hash.
const BITS: u32 = 3;

type Branches<K, V> = [OnceLock<Box<Node<K, V>>>; 1 << BITS];

pub(crate) struct GrowMap<K, V>(Branches<K, V>);

struct Node<K, V> {
    key: K,
    value: OnceLock<V>,
    making: Mutex<()>,
    branches: Branches<K, V>,
}

impl<K, V> Default for GrowMap<K, V> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<K, V> GrowMap<K, V> {
    #[inline]
    pub(crate) fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let (mut branches, mut path) = (&self.0, Path::of(key));
        loop {
            let node = branches[path.step()].get()?;
            if node.key.borrow() == key {
                return node.value.get();
            }
            branches = &node.branches;
        }
    }

    /// Of threads that race for one key, one calls `make` and the rest wait. An error is not kept.
    pub(crate) fn get_or_make(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<&V>
    where
        K: Hash + Eq + Clone,
    {
        let (mut branches, mut path) = (&self.0, Path::of(&key));
        let node = loop {
            let node = branches[path.step()].get_or_init(|| {
                let (value, making, branches) = Default::default();
                Box::new(Node { key: key.clone(), value, making, branches })
            });
            if node.key == key {
                break node;
            }
            branches = &node.branches;
        };
        let _making = node.making.lock();
        match node.value.get() {
            Some(value) => Ok(value),
            None => make().map(|value| node.value.get_or_init(|| value)),
        }
    }

    /// In no particular order.
    pub(crate) fn values(&self) -> impl Iterator<Item = &V> {
        let mut unvisited: Vec<_> = self.0.iter().filter_map(OnceLock::get).collect();
        let nodes = std::iter::from_fn(move || {
            let node = unvisited.pop()?;
            unvisited.extend(node.branches.iter().filter_map(OnceLock::get));
            Some(node)
        });
        nodes.filter_map(|node| node.value.get())
    }
}

struct Path(u64);

impl Path {
    #[inline]
    fn of(key: &(impl Hash + ?Sized)) -> Self {
        Self(FixedState::default().hash_one(key))
    }

    #[inline]
    fn step(&mut self) -> usize {
        self.0 = self.0.rotate_left(BITS);
        self.0 as usize % (1 << BITS)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::Error;

    #[test]
    fn each_value_is_made_once_however_many_threads_race() {
        let (map, made) = (GrowMap::<String, usize>::default(), AtomicUsize::new(0));
        let fill = || {
            for number in 0..500 {
                let make = || {
                    made.fetch_add(1, Relaxed);
                    std::thread::yield_now();
                    Ok(number)
                };
                assert_eq!(map.get_or_make(number.to_string(), make).unwrap(), &number);
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(fill))));
        assert_eq!((made.into_inner(), map.values().count()), (500, 500));
        assert_eq!((map.get("499"), map.get("500")), (Some(&499), None));
    }

    #[test]
    fn a_failure_is_tried_again() {
        let map = GrowMap::<u8, u8>::default();
        assert!(map.get_or_make(1, || Err(Error::invalid("no"))).is_err());
        assert_eq!(map.get(&1), None);
        assert_eq!(map.get_or_make(1, || Ok(2)).unwrap(), &2);
    }
}
