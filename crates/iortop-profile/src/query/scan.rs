//! The two passes of every query: give each row a group, then sum each group's rows.
//!
//! Summing one group at a time needs one open histogram, however many groups there are, and each
//! row costs eight bytes meanwhile. But it jumps between segments, and so misses the CPU's cache at
//! each row. The few largest groups are therefore summed side by side, in the order of the rows.

use super::Dictionary;
use crate::basics::path;
use crate::model::segment::{StoredRow, Tally};
use crate::model::{Field, Profile, Segment, Source};
use crate::query::Filter;
use crate::store::{Buckets, Map, NodeCopies, Pairs, narrow};
use crate::{Cancel, Cancelled, MountId, Span};

/// The most groups that are summed side by side, and the fewest rows that such a group has.
const LARGE_GROUPS: usize = 512;
const LARGE_ROWS: usize = 32;
/// For each this many rows, the first one's segment is noted.
const STRIDE: u32 = 64;

/// The rows of some segments, numbered through.
pub(crate) struct Rows<'a> {
    pub segments: Vec<&'a Segment>,
    /// The number of each segment's first row, and at the end the number of rows.
    starts: Vec<u32>,
    /// The segment of every [`STRIDE`]th row.
    waypoints: Vec<u32>,
}

impl<'a> Rows<'a> {
    pub fn new(segments: impl Iterator<Item = &'a Segment>) -> Self {
        let (segments, mut starts): (Vec<_>, _) = (segments.collect(), vec![0]);
        let mut waypoints = Vec::new();
        for (at, segment) in segments.iter().enumerate() {
            let end = narrow(starts[at] as usize + segment.rows.len());
            starts.push(end);
            waypoints.resize(end.div_ceil(STRIDE) as usize, narrow(at));
        }
        Self { segments, starts, waypoints }
    }

    fn get(&self, row: u32) -> (&'a Segment, StoredRow) {
        let mut at = self.waypoints[(row / STRIDE) as usize] as usize;
        if row >= self.starts[at + 1] {
            at += self.starts[at + 1..].partition_point(|&start| start <= row);
        }
        (self.segments[at], self.segments[at].rows[(row - self.starts[at]) as usize])
    }

    pub fn within(profile: &'a Profile, span: Option<Span>) -> Self {
        Self::new(profile.within(span).map(|segment| &**segment))
    }

    /// The group of each row. `group_of` is told the number of the row's segment.
    pub fn assign(
        &self,
        filter: &Filter,
        cancel: &Cancel,
        mut group_of: impl FnMut(usize, &'a Segment, StoredRow) -> Option<u32>,
    ) -> Result<Vec<u32>, Cancelled> {
        let mut groups = Vec::with_capacity(self.starts[self.segments.len()] as usize);
        cancel.check()?;
        for (at, &segment) in self.segments.iter().enumerate() {
            let mut row_filter = filter.row_filter(segment);
            for rows in segment.rows.chunks(1024) {
                cancel.check()?;
                groups.extend(rows.iter().map(|&row| {
                    let group =
                        if row_filter.keeps(row) { group_of(at, segment, row) } else { None };
                    group.unwrap_or(Buckets::NONE)
                }));
            }
        }
        Ok(groups)
    }

    pub fn members(&self, assigned: Vec<u32>, groups: usize) -> Members<'_, 'a> {
        Members { rows: self, buckets: Buckets::new(&assigned, groups) }
    }

    pub fn sums(
        &self,
        mut assigned: Vec<u32>,
        groups: usize,
        cancel: &Cancel,
    ) -> Result<Sums<'_, 'a>, Cancelled> {
        // First each group's number of rows, and then its place among the large ones.
        let mut places = vec![0; groups];
        assigned.iter().filter(|&&it| it != Buckets::NONE).for_each(|&it| places[it as usize] += 1);
        let (least, mut large) = (LARGE_ROWS.max(assigned.len() / LARGE_GROUPS + 1), Vec::new());
        for (group, place) in (0..).zip(&mut places) {
            let is_large = *place as usize >= least;
            *place = if is_large { narrow(large.len()) } else { Buckets::NONE };
            large.extend(is_large.then(|| (group, Tally::default())));
        }
        let mut groups_of_rows = assigned.iter_mut();
        for segment in if large.is_empty() { &[] } else { &self.segments[..] } {
            for (&row, group) in segment.rows.iter().zip(&mut groups_of_rows) {
                let place = places.get(*group as usize);
                if let Some((_, tally)) = place.and_then(|&at| large.get_mut(at as usize)) {
                    cancel.check()?;
                    tally.add_row(segment, row);
                    *group = Buckets::NONE;
                }
            }
        }
        drop(places);
        Ok(Sums { large: large.into_iter().collect(), others: self.members(assigned, groups) })
    }

    pub fn sources(&self) -> impl Iterator<Item = &'a Source> {
        self.segments.iter().map(|segment| &**segment.source())
    }
}

/// The rows of each group.
pub(crate) struct Members<'r, 'a> {
    rows: &'r Rows<'a>,
    buckets: Buckets,
}

impl<'a> Members<'_, 'a> {
    /// In the order of their segments.
    pub fn of(&self, group: u32) -> impl ExactSizeIterator<Item = (&'a Segment, StoredRow)> {
        self.buckets.of(group).iter().map(|&row| self.rows.get(row))
    }
}

/// The sums of each group, to be taken once.
pub(crate) struct Sums<'r, 'a> {
    large: Map<u32, Tally>,
    others: Members<'r, 'a>,
}

impl Sums<'_, '_> {
    /// Adds a group's rows to `tally`, which is too large to be moved about. Returns whether it has any.
    pub fn add_to(
        &mut self,
        tally: &mut Tally,
        group: u32,
        cancel: &Cancel,
    ) -> Result<bool, Cancelled> {
        let rows = self.others.of(group);
        if rows.len() == 0 {
            return Ok(self.large.remove(&group).map(|sum| tally.merge(&sum)).is_some());
        }
        for (segment, row) in rows {
            cancel.check()?;
            tally.add_row(segment, row);
        }
        Ok(true)
    }
}

/// The distinct keys of a query, numbered as they are met.
pub(crate) struct Keys {
    pub dictionaries: Vec<Dictionary>,
    /// A value of each dictionary for each group.
    pub values: Vec<u32>,
    pub groups: usize,
    /// Group ids are built one field at a time: (id so far, this field's value) -> new id. Each step
    /// has the field's place in the query and that mapping. Fields with many values come last.
    steps: Vec<(usize, Pairs)>,
    /// The segment that the memos are of.
    segment: Option<usize>,
    memos: Vec<Memo>,
}

/// What is known of one field in one segment.
#[derive(Default)]
struct Memo {
    is_recorded: bool,
    import: NodeCopies,
    by_shape: Vec<Option<u32>>,
    by_place: Map<(u32, Option<MountId>), u32>,
}

impl Keys {
    pub fn new(fields: &[Field]) -> Self {
        let mut steps: Vec<_> = (0..fields.len()).map(|at| (at, Pairs::default())).collect();
        let has_many = |field: Field| field.is_of_path() || field.has_components();
        steps.sort_by_key(|&(at, _)| (has_many(fields[at]), fields[at] == Field::Stack));
        Self {
            dictionaries: fields.iter().map(|&field| Dictionary::new(field)).collect(),
            values: Vec::new(),
            groups: 0,
            steps,
            segment: None,
            memos: fields.iter().map(|_| Memo::default()).collect(),
        }
    }

    pub fn key(&self, group: u32) -> &[u32] {
        let width = self.dictionaries.len();
        &self.values[group as usize * width..][..width]
    }

    /// The group of `row`, which is of the segment numbered `at`.
    pub fn group(&mut self, at: usize, segment: &Segment, row: StoredRow) -> u32 {
        let is_next = self.segment.replace(at) != Some(at);
        for (dictionary, memo) in self.dictionaries.iter_mut().zip(&mut self.memos) {
            if is_next {
                memo.is_recorded = segment.source().records_field(dictionary.field);
                memo.import.reset();
                memo.by_place.clear();
                memo.by_shape.clear();
                memo.by_shape.resize(segment.names.shapes.len(), None);
            }
            self.values.push(memo.value(dictionary, segment, row));
        }
        let (width, new) = (self.dictionaries.len(), narrow(self.groups));
        let key = &self.values[self.groups * width..];
        // The unknown value is the largest, and wraps to 0.
        let steps = self.steps.iter_mut();
        let group =
            steps.fold(0, |so_far, (at, pairs)| pairs.intern(key[*at].wrapping_add(1), so_far));
        self.groups += usize::from(group == new);
        self.values.truncate(self.groups * width);
        group
    }

    /// Frees all that only [`Self::group`] needs.
    pub fn close(&mut self) {
        (self.steps, self.memos) = Default::default();
    }
}

impl Memo {
    fn value(&mut self, dictionary: &mut Dictionary, segment: &Segment, row: StoredRow) -> u32 {
        let (names, values) = (&segment.names, &mut dictionary.values);
        match dictionary.field {
            _ if !self.is_recorded => Dictionary::UNKNOWN,
            Field::Path => self.import.copy_into(&names.paths, row.path, values),
            Field::Dir => match names.paths.parent(row.path) {
                0 => dictionary.intern_text(path::dir(names.paths.label(row.path))),
                parent => self.import.copy(&names.paths, parent, |parent, node| {
                    values.child(parent, names.paths.label(node))
                }),
            },
            field @ (Field::Name | Field::Ext) => {
                dictionary.intern_text(field.part_of(names.paths.label(row.path)))
            }
            Field::Hostpath => {
                let shape = segment.shape(row);
                *self.by_place.entry((row.path, shape.mount)).or_insert_with(|| {
                    let text = segment.field_values(shape).hostpath(&names.paths.spell(row.path));
                    text.map_or(Dictionary::UNKNOWN, |text| {
                        path::components(&text).fold(0, |parent, name| values.child(parent, name))
                    })
                })
            }
            Field::Stack => {
                self.import.copy_into(&names.frames, segment.shape(row).stack.0, values)
            }
            field => *self.by_shape[row.shape as usize].get_or_insert_with(|| {
                let text = segment.field_values(segment.shape(row)).text(field);
                text.map_or(Dictionary::UNKNOWN, |text| dictionary.intern_text(&text))
            }),
        }
    }
}
