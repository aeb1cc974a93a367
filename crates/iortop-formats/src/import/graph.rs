//! The frames of a nested flame graph while it is read, within a limit of memory.
//!
//! A value is either the frame's own or includes its children, and nothing in the file says which.
//! It includes them if every frame, the root too, weighs at least as much as its children together.
//! That is known only at the end, so each frame keeps its own weight by both readings.

use std::cmp::Reverse;
use std::ops::Range;

use iortop_profile::{Detail, Name, StackId};

use super::imported::{Imported, Stacks};
use super::weight::{Rounding, Weight};
use crate::error::{Problem, ReadError};
use crate::room::Room;

const OTHER: &[u8] = b"[other]";

#[derive(Clone, Default)]
struct Frame {
    parent: u32,
    /// Where its name is in [`Graph::names`].
    name: Range<u32>,
    /// Its own weight if values leave out the children, and if they include them.
    own: [Weight; 2],
}

/// A frame whose end has not come yet.
struct Open {
    frame: u32,
    /// The sum of its children's values.
    below: Weight,
}

pub(super) struct Graph {
    /// Each comes before its children. The first is the root.
    frames: Vec<Frame>,
    names: Vec<u8>,
    /// From the root down to the frame that is being read.
    open: Vec<Open>,
    /// The name of the first frame found to weigh less than its children.
    short: Option<Name>,
    /// The root has a value, and that covers its children's.
    root_includes: bool,
    is_folded: bool,
    room: Room,
}

impl Graph {
    pub fn new(room: Room) -> Self {
        let (frames, names, open) = Default::default();
        Self { frames, names, open, short: None, root_includes: false, is_folded: false, room }
    }

    fn memory(&self) -> usize {
        size_of_val(&*self.frames) + self.names.len()
    }

    /// The builder needs the rest. Places in `names` are 32 bits.
    fn share(&self) -> usize {
        (self.room.bytes() / 3 * 2).min(1 << 31)
    }

    fn keep_within_share(&mut self) -> Result<(), ReadError> {
        if self.memory() <= self.share() {
            return Ok(());
        }
        self.fold();
        self.room.require(self.memory() <= self.share() / 4 * 3)
    }

    /// Begins a frame below the one that is open.
    pub fn open(&mut self) -> Result<(), ReadError> {
        let parent = self.open.last().map_or(0, |parent| parent.frame);
        self.open.push(Open { frame: self.frames.len() as u32, below: Weight::default() });
        self.frames.push(Frame { parent, ..Frame::default() });
        self.keep_within_share()
    }

    /// Names the frame that is open.
    pub fn name(&mut self, text: &[u8]) -> Result<(), ReadError> {
        let name = self.add_name(&Name::unescaped_bytes(text));
        if let Some(open) = self.open.last() {
            self.frames[open.frame as usize].name = name;
        }
        self.keep_within_share()
    }

    /// Ends the frame that is open.
    pub fn close(&mut self, value: Option<Weight>) {
        let Some(Open { frame, below }) = self.open.pop() else { return };
        let is_short = value.is_some_and(|value| !value.covers(below));
        if is_short && self.short.is_none() {
            self.short = Some(self.name_of(&self.frames[frame as usize]).into());
        }
        let own = value.unwrap_or_default();
        self.frames[frame as usize].own = [own, own.minus(below)];
        match self.open.last_mut() {
            Some(parent) => parent.below = parent.below + value.unwrap_or(below),
            None => self.root_includes = !is_short && own > Weight::default(),
        }
    }

    fn add_name(&mut self, name: &[u8]) -> Range<u32> {
        let start = self.names.len() as u32;
        self.names.extend_from_slice(name);
        start..self.names.len() as u32
    }

    fn name_of(&self, frame: &Frame) -> &[u8] {
        &self.names[frame.name.start as usize..frame.name.end as usize]
    }

    /// The frame's own weight, by the reading that fits all that has been read.
    fn own(&self, frame: &Frame) -> Weight {
        frame.own[usize::from(self.short.is_none())]
    }

    /// Which frames are open, or among the heaviest that fill a quarter of its share.
    fn heaviest(&self) -> Vec<bool> {
        let mut weights: Vec<_> = self.frames.iter().map(|it| self.own(it).approximate()).collect();
        self.open.iter().for_each(|open| weights[open.frame as usize] = f32::INFINITY);
        for (index, frame) in self.frames.iter().enumerate().skip(1).rev() {
            weights[frame.parent as usize] += weights[index];
        }
        // A frame is never lighter than one below it, and comes first among equals.
        let mut order: Vec<_> = (0..self.frames.len() as u32).collect();
        order.sort_unstable_by_key(|&index| (Reverse(weights[index as usize].to_bits()), index));
        let (mut kept, mut held) = (vec![false; order.len()], 0);
        for index in order.into_iter().map(|index| index as usize) {
            held += size_of::<Frame>() + self.frames[index].name.len();
            kept[index] = held <= self.share() / 4 || weights[index].is_infinite();
        }
        kept
    }

    /// Gives what the lightest frames weigh to an `[other]` below the nearest frame that stays.
    fn fold(&mut self) {
        let kept = self.heaviest();
        let (frames, names) = (std::mem::take(&mut self.frames), std::mem::take(&mut self.names));
        let other_name = self.add_name(OTHER);
        // Where each frame went, and for each that stays, where its `[other]` is.
        let (mut places, mut others) = (vec![0; frames.len()], vec![None; frames.len()]);
        for (index, frame) in frames.iter().enumerate() {
            let (above, parent) = (frame.parent as usize, places[frame.parent as usize]);
            if kept[index] {
                let name =
                    self.add_name(&names[frame.name.start as usize..frame.name.end as usize]);
                places[index] = self.frames.len() as u32;
                self.frames.push(Frame { parent, name, own: frame.own });
                continue;
            }
            places[index] = match kept[above] {
                true => *others[above].get_or_insert_with(|| {
                    self.frames.push(Frame {
                        parent,
                        name: other_name.clone(),
                        ..Frame::default()
                    });
                    self.frames.len() as u32 - 1
                }),
                false => parent,
            };
            let sum = &mut self.frames[places[index] as usize].own;
            *sum = [0, 1].map(|reading| sum[reading] + frame.own[reading]);
        }
        self.open.iter_mut().for_each(|open| open.frame = places[open.frame as usize]);
        self.is_folded = true;
    }

    pub fn finish(self) -> Result<Imported, ReadError> {
        if let Some(name) = self.short.as_ref().filter(|_| self.root_includes) {
            return Err(Problem::Syntax(format!(
                "the root's value includes its children, but \"{name:.60}\" weighs less than its own"
            ))
            .into());
        }
        let (mut stacks, mut rounding) = (Stacks::new(), Rounding::default());
        if self.is_folded {
            stacks.rows.set_detail(Detail::PathsFolded);
        }
        let mut ids = Vec::with_capacity(self.frames.len());
        for frame in &self.frames {
            let (name, own) = (self.name_of(frame), rounding.round(self.own(frame)));
            if let Some(&caller) = ids.get(frame.parent as usize) {
                let stack = stacks.rows.frame(caller, name);
                stacks.add(stack, own);
                ids.push(stack);
            } else {
                // The root is no frame of the stacks below it, but a weight of its own needs one.
                if own > 0 {
                    let stack = stacks.rows.frame(StackId::default(), name);
                    stacks.add(stack, own);
                }
                ids.push(StackId::default());
            }
        }
        Ok(stacks.finish(rounding.verdict()?))
    }
}
