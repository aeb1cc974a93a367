//! Seeded hashes, from the 64-bit multiplication that is all BPF has.

const ODD: [u64; 10] = [
    0x9e37_79b9_7f4a_7c15,
    0xbf58_476d_1ce4_e5b9,
    0x94d0_49bb_1331_11eb,
    0xd6e8_feb8_6659_fd93,
    0xa076_1d64_78bd_642f,
    0xe703_7ed1_a0b4_28db,
    0x8ebc_6af0_9c88_c6e3,
    0x5899_65cc_7537_4cc3,
    0xc2b2_ae3d_27d4_eb4f,
    0x1656_67b1_9e37_79f9,
];

/// Folds one word into a hash. Two rounds, so that no change to a word can be undone by the next.
#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let once = (hash ^ word).wrapping_mul(ODD[0]);
    let twice = (once ^ once >> 32).wrapping_mul(ODD[1]);
    twice ^ twice >> 29
}

/// Folds four words of text into a hash, side by side. Each is mixed with the hash first, so that
/// which texts collide depends on the seed.
#[inline(always)]
pub fn mix_text(hash: u64, words: [u64; 4]) -> u64 {
    let mut sum = hash;
    for (i, word) in words.into_iter().enumerate() {
        let once = (hash ^ word).wrapping_mul(ODD[i]);
        sum = sum.wrapping_add((once ^ once >> 32).wrapping_mul(ODD[i + 4]));
    }
    sum ^ sum >> 29
}

/// Tells a few words that the kernel chose from others. Its high bits depend on all of them, and the
/// multiplications do not wait for each other.
#[inline(always)]
pub fn fingerprint<const N: usize>(words: [u64; N]) -> u64 {
    let mut sum = 0u64;
    for (word, odd) in words.into_iter().zip(ODD) {
        sum = sum.wrapping_add(word.wrapping_mul(odd));
    }
    const { assert!(N <= ODD.len()) };
    sum
}

/// A [`fingerprint`] that is fit to leave the kernel.
#[inline(always)]
pub fn words<const N: usize>(words: [u64; N]) -> u64 {
    mix(stored!(seed), fingerprint(words))
}
