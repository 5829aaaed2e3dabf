//! Names content by a cryptographic hash.

use std::hash::{Hash, Hasher};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Digest(pub(crate) [u8; 32]);

impl Digest {
    /// The same value can give another digest in a program from another Rust release.
    pub(crate) fn of(value: &(impl Hash + ?Sized)) -> Self {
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
