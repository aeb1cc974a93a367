//! A filter over one segment's rows, which judges each path and each shape once.

use std::sync::Arc;

use super::term::{Target, Term};
use crate::MountId;
use crate::model::Segment;
use crate::model::segment::StoredRow;
use crate::store::Map;

/// What half of a row says of the filter.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Fails,
    /// It passes its own terms, and holds all, some or none of the bare words.
    AllWords,
    SomeWords,
    NoWord,
}

pub(crate) struct RowFilter<'a> {
    terms: &'a [Arc<Term>],
    segment: &'a Segment,
    /// Empty if no term looks at that half.
    paths: Vec<Option<Verdict>>,
    shapes: Vec<Option<Verdict>>,
    /// Whether each pair of a path and a mount passes; `None` if no term looks at those.
    places: Option<Map<(u32, Option<MountId>), bool>>,
    path: Vec<u8>,
}

impl<'a> RowFilter<'a> {
    pub(super) fn new(terms: &'a [Arc<Term>], segment: &'a Segment) -> Self {
        let memo = |half, length| {
            let is_asked = terms.iter().any(|term| [half, Target::Either].contains(&term.target()));
            vec![None; if is_asked { length } else { 0 }]
        };
        let paths = memo(Target::Path, segment.names.paths.len());
        let shapes = memo(Target::FieldValues, segment.names.shapes.len());
        let places = terms.iter().any(|term| term.target() == Target::Place).then(Map::default);
        Self { terms, segment, paths, shapes, places, path: Vec::new() }
    }

    #[inline]
    pub fn keeps(&mut self, row: StoredRow) -> bool {
        self.terms.is_empty() || self.judge(row) && self.judge_place(row)
    }

    fn judge_place(&mut self, row: StoredRow) -> bool {
        let Self { terms, segment, places: Some(places), path, .. } = self else { return true };
        let shape = segment.shape(row);
        *places.entry((row.path, shape.mount)).or_insert_with(|| {
            segment.names.paths.spell_into(row.path, path);
            let values = segment.field_values(shape);
            verdict(terms, Target::Place, |term| term.matches_place(&values, path))
                != Verdict::Fails
        })
    }

    fn judge(&mut self, row: StoredRow) -> bool {
        let Self { terms, segment, ref mut paths, ref mut shapes, ref mut path, .. } = *self;
        let in_shape = |term: &Term| {
            let shape = segment.shape(row);
            term.matches_values(&segment.field_values(shape), || {
                segment.names.frames.trail(shape.stack.0)
            })
        };
        let of_shape = shapes.get_mut(row.shape as usize).map_or(Verdict::AllWords, |memo| {
            *memo.get_or_insert_with(|| verdict(terms, Target::FieldValues, in_shape))
        });
        if of_shape == Verdict::Fails {
            return false;
        }
        let of_path = paths.get_mut(row.path as usize).map_or(Verdict::AllWords, |memo| {
            *memo.get_or_insert_with(|| {
                segment.names.paths.spell_into(row.path, path);
                verdict(terms, Target::Path, |term| term.matches_path(path, segment.source()))
            })
        });
        match (of_path, of_shape) {
            (Verdict::Fails, _) => false,
            (Verdict::AllWords, _) | (_, Verdict::AllWords) => true,
            (Verdict::SomeWords, Verdict::SomeWords) => {
                segment.names.paths.spell_into(row.path, path);
                let mut words =
                    terms.iter().filter(|it| it.target() == Target::Either && !it.negated);
                words.all(|word| word.matches_path(path, segment.source()) || in_shape(word))
            }
            _ => false,
        }
    }
}

fn verdict(terms: &[Arc<Term>], half: Target, matches: impl Fn(&Term) -> bool) -> Verdict {
    let (mut found, mut missed) = (false, false);
    for term in terms {
        match term.target() {
            Target::Either if !term.negated && matches(term) => found = true,
            Target::Either if !term.negated => missed = true,
            target if target != half && target != Target::Either => {}
            _ if matches(term) == term.negated => return Verdict::Fails,
            _ => {}
        }
    }
    match (found, missed) {
        (_, false) => Verdict::AllWords,
        (true, true) => Verdict::SomeWords,
        (false, true) => Verdict::NoWord,
    }
}
