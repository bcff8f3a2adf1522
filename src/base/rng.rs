//! Seeded draws that are the same on every machine and in every release.
//!
//! `rand` does not promise stable range sampling or shuffles, so only its raw ChaCha8 stream is used.

use rand::{Rng as _, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

pub struct Rng(ChaCha8Rng);

impl Rng {
    /// Starts a stream for this `purpose` alone, so that one use of a seed never shifts another.
    pub fn new(seed: u64, purpose: &[&str]) -> Self {
        let mut key = Sha256::new_with_prefix(seed.to_le_bytes());
        for part in purpose {
            key.update((part.len() as u64).to_le_bytes());
            key.update(part);
        }
        Self(ChaCha8Rng::from_seed(key.finalize().into()))
    }

    pub fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number in `0..bound`, or 0 if `bound` is 0.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }

    /// A number in `[0, 1)`.
    pub fn fraction(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_draws_never_change() {
        let (mut rng, mut items) = (Rng::new(1, &["golden"]), [0, 1, 2, 3, 4, 5]);
        let first = rng.next_u64();
        rng.shuffle(&mut items);
        assert_eq!((first, items), (13586631537117713871, [2, 3, 4, 5, 1, 0]));
    }
}
