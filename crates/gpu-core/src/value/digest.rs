//! Names content by a cryptographic hash.

use std::hash::{Hash, Hasher};

/// A BLAKE3 hash, for the parts of a cache key that are too large to hash at every compile.
///
/// ```
/// use gpu_core::backend::Digest;
///
/// assert_ne!(Digest::of(&("sm_90", "header text")), Digest::of(&("sm_80", "header text")));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest(pub(crate) [u8; 32]);

impl Digest {
    /// Hashes `value`. The same value can give another digest in a program from another Rust release.
    pub fn of(value: &(impl Hash + ?Sized)) -> Self {
        struct Blake(blake3::Hasher);

        impl Hasher for Blake {
            fn write(&mut self, bytes: &[u8]) {
                self.0.update(bytes);
            }

            fn finish(&self) -> u64 {
                Digest(self.0.finalize().into()).start()
            }
        }

        let mut hasher = Blake(blake3::Hasher::new());
        value.hash(&mut hasher);
        Self(hasher.0.finalize().into())
    }

    #[inline]
    pub(crate) fn start(&self) -> u64 {
        bytemuck::pod_read_unaligned(&self.0[..8])
    }
}

impl Hash for Digest {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.start());
    }
}
