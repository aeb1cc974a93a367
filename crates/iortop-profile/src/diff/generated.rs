//! Folds the names that programs make up, so that two runs have the same rows.

use crate::store::{Buckets, Labels, Map, Trie};

/// What common tools put before the random part of a temporary name, and that part's length.
const TEMPORARY: [(&[u8], usize); 11] = [
    (b"tmp_obj_", 6),
    (b"tmp_pack_", 6),
    (b"tmp_idx_", 6),
    (b"tmp.", 10),
    (b".tmp", 6),
    (b"tmp", 8),
    (b"tmp", 6),
    (b"cc", 6),
    (b"sed", 6),
    (b"rustc", 6),
    (b"rmeta", 6),
];
/// So many names of one pattern are a series, even if both runs have them all.
const SERIES: usize = 4;

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric()
}

/// A hash, or letters and digits that change kind more often than those of any word.
fn is_random(word: &[u8]) -> bool {
    let is_hash = word.iter().all(u8::is_ascii_hexdigit) && word.iter().any(u8::is_ascii_digit);
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let runs = word.chunk_by(|a, b| kind(a) == kind(b)).count();
    word.len() >= 6 && (is_hash || runs * 2 > word.len() + 1)
}

/// `name` with a `*` for each part that looks made up; `None` if none does.
fn pattern(name: &[u8]) -> Option<Vec<u8>> {
    for (prefix, length) in TEMPORARY {
        let rest = name.strip_prefix(prefix).and_then(|rest| rest.split_at_checked(length));
        if let Some((random, rest)) = rest
            && random.iter().all(|byte| is_word(byte) || *byte == b'_')
            && !rest.first().is_some_and(is_word)
        {
            return Some([prefix, b"*", rest].concat());
        }
    }
    // A store of objects spreads them over directories named after their hashes' first byte.
    if name.len() == 2 && name.iter().all(u8::is_ascii_hexdigit) {
        return Some(b"*".into());
    }
    let mut pattern = Vec::with_capacity(name.len());
    if is_uuid(name) {
        return Some([b"*", &name[36..]].concat());
    }
    for word in name.chunk_by(|a, b| is_word(a) == is_word(b)) {
        if is_random(word) {
            pattern.push(b'*');
            continue;
        }
        for run in word.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            pattern.extend_from_slice(if run[0].is_ascii_digit() { b"*" } else { run });
        }
    }
    (pattern != name).then_some(pattern)
}

fn is_uuid(name: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    name.len() >= 36 && name[..36].iter().enumerate().all(fits)
}

/// The patterns that `name` would have if one of its longer words were random.
fn near_patterns(name: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut end = 0;
    name.chunk_by(|a, b| is_word(a) == is_word(b)).filter_map(move |word| {
        end += word.len();
        let is_candidate = word.len() >= 6 && word.len() < name.len();
        is_candidate.then(|| [&name[..end - word.len()], b"*", &name[end..]].concat())
    })
}

/// The names of one directory that share a pattern.
#[derive(Default)]
struct Family {
    members: usize,
    /// Those that only one run has.
    strangers: usize,
    /// The length of its first member.
    length: usize,
}

/// What each of one directory's names becomes, given whether both runs have it.
fn fold_siblings(names: &[(&[u8], bool)]) -> Vec<Option<Vec<u8>>> {
    let mut patterns: Vec<_> = names.iter().map(|(name, _)| pattern(name)).collect();
    let mut families = Map::<Vec<u8>, Family>::default();
    for (pattern, (name, _)) in patterns.iter().zip(names) {
        if let Some(pattern) = pattern.as_ref().filter(|it| !families.contains_key(*it)) {
            families.insert(pattern.clone(), Family { length: name.len(), ..Family::default() });
        }
    }
    for (pattern, &(name, is_shared)) in patterns.iter_mut().zip(names) {
        // Chance makes some random names look like words; their siblings give them away.
        let is_kin = |near: &Vec<u8>| families.get(near).is_some_and(|it| it.length == name.len());
        if !is_shared && let Some(near) = near_patterns(name).find(is_kin) {
            *pattern = Some(near);
        }
        if let Some(family) = pattern.as_ref().and_then(|pattern| families.get_mut(pattern)) {
            family.members += 1;
            family.strangers += usize::from(!is_shared);
        }
    }
    let folded = patterns.into_iter().zip(names).map(|(pattern, &(name, is_shared))| {
        pattern.filter(|pattern| {
            let family = &families[pattern];
            // A bare number is as often a lasting name, such as a table's, as one of a series.
            let is_bare = pattern == b"*" && name.len() > 2 && name.len() < 12 && name[0] != b'0';
            let is_series = family.members >= if name.len() <= 2 { 4 * SERIES } else { SERIES };
            let is_made_up = name.len() >= pattern.len() + 2 && family.strangers >= 2;
            (is_series && !is_bare) || (!is_shared && is_made_up)
        })
    });
    folded.collect()
}

/// Copies both runs' trees into `joint`, folding as it goes down, and says where each node went.
pub(super) fn join(sides: [&Labels; 2], joint: &mut Trie) -> [Vec<u32>; 2] {
    let children = sides.map(|tree| {
        let parents: Vec<_> =
            [Buckets::NONE].into_iter().chain(tree.iter().map(|it| it.0)).collect();
        Buckets::new(&parents, tree.len())
    });
    let mut copies = sides.map(|tree| vec![0; tree.len()]);
    // A joint directory, and the directories of either run that it stands for.
    let mut pending = vec![(0, vec![(0, 0), (1, 0)])];
    while let Some((parent, originals)) = pending.pop() {
        let below = |&(side, node): &(usize, u32)| {
            children[side].of(node).iter().map(move |&it| (side, it))
        };
        let mut nodes: Vec<_> = originals.iter().flat_map(below).collect();
        let label = |&(side, node): &(usize, u32)| sides[side].label(node);
        nodes.sort_unstable_by_key(label);
        let alike: Vec<_> = nodes.chunk_by(|a, b| label(a) == label(b)).collect();
        let names = alike.iter().map(|nodes| {
            let name = label(&nodes[0]);
            (name.strip_prefix(b"/").unwrap_or(name), nodes.iter().any(|it| it.0 != nodes[0].0))
        });
        let names: Vec<_> = names.collect();
        let mut directories = Map::<u32, Vec<_>>::default();
        for ((nodes, (name, _)), folded) in alike.iter().zip(&names).zip(fold_siblings(&names)) {
            let slash = &label(&nodes[0])[..label(&nodes[0]).len() - name.len()];
            let copy = joint.child(parent, &[slash, folded.as_deref().unwrap_or(name)].concat());
            for &(side, node) in *nodes {
                copies[side][node as usize] = copy;
                if !children[side].of(node).is_empty() {
                    directories.entry(copy).or_default().push((side, node));
                }
            }
        }
        pending.extend(directories);
    }
    copies
}
