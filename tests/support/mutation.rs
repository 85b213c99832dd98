//! Seeded mutants of good input, for the parsers. It imports nothing, so that unit tests can
//! include it too.

use fastrand::Rng;

/// Numbers at which a length or a count tends to overflow.
const EDGES: [u64; 8] = [0, 1, 0x7f, 0xffff, 1 << 31, 0xffff_ffff, 1 << 63, u64::MAX];

/// `rounds`, or 200 times as many if `USM_TEST_THOROUGH` is set.
pub fn scaled(rounds: usize) -> usize {
    if std::env::var_os("USM_TEST_THOROUGH").is_some() { 200 * rounds } else { rounds }
}

/// [`scaled`] inputs, each one of `seeds` with a few changes, some of which put in one of `words`.
pub fn mutants<'a>(
    seeds: &'a [impl AsRef<[u8]>],
    words: &'a [&str],
    rounds: usize,
) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = Rng::with_seed(rounds as u64);
    (0..scaled(rounds)).map(move |_| {
        let mut bytes = seeds[rng.usize(..seeds.len())].as_ref().to_vec();
        for _ in 0..rng.usize(1..4) {
            let other = seeds[rng.usize(..seeds.len())].as_ref();
            change(&mut rng, &mut bytes, other, words);
        }
        bytes
    })
}

/// Likewise for text.
pub fn texts<'a>(
    seeds: &'a [&str],
    words: &'a [&str],
    rounds: usize,
) -> impl Iterator<Item = String> {
    mutants(seeds, words, rounds).map(|bytes| String::from_utf8_lossy(&bytes).into())
}

fn change(rng: &mut Rng, bytes: &mut Vec<u8>, other: &[u8], words: &[&str]) {
    let (at, edge) = (rng.usize(..=bytes.len()), EDGES[rng.usize(..EDGES.len())]);
    let (dropped, new) = match rng.u8(..12) {
        0 => (bytes.len(), Vec::new()),
        1 => (rng.usize(1..9), Vec::new()),
        2 => (1, vec![rng.u8(..)]),
        3 => (1, Vec::from_iter(bytes.get(at).map(|byte| byte ^ (1 << rng.u8(..8))))),
        4 => (rng.usize(..4), edge.to_string().into()),
        5 | 6 => {
            let width = 1 << rng.u8(1..4);
            (width, edge.to_le_bytes()[..width].into())
        }
        7 => {
            let from = rng.usize(..=other.len());
            (0, other[from..rng.usize(from..=other.len())].into())
        }
        _ => (rng.usize(..2), words[rng.usize(..words.len())].into()),
    };
    bytes.splice(at..bytes.len().min(at + dropped), new);
}
