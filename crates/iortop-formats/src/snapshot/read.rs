//! Reads a snapshot an item at a time, trusting none of it.

use std::collections::HashMap;
use std::io::BufRead;
use std::sync::Arc;

use iortop_profile::{
    Builder, Bytes, InFlight, KeptCalls, Nanos, PathId, Profile, Segment, Source, SourceId, Span,
    StackId, Timestamp,
};
use serde::Deserialize;

use super::load::{self, Ids, Shared, look_up};
use super::{MAGIC, VERSION, v1};
use crate::Extras;
use crate::error::{Place, Problem, ReadError};
use crate::input::Input;
use crate::limits::{self, Room};

type Result<T> = std::result::Result<T, ReadError>;

pub(crate) fn read(input: Input<'_>, profile: &mut Profile, budget: Bytes) -> Result<Extras> {
    let mut reader = Reader {
        items: Items(input),
        room: Room::with_budget(budget),
        sources: HashMap::new(),
        sources_held: 0,
        source: None,
        segments: 0,
        extras: Extras::default(),
    };
    let mut compact_above = budget.0;
    let outcome = reader.snapshots(|segment| {
        profile.push(Arc::new(segment));
        if profile.memory() as u64 > compact_above {
            profile.fit(budget);
            // A budget that cannot be met must not cost a compaction for every segment.
            compact_above = budget.0.max(profile.memory() as u64 / 4 * 5);
        }
    });
    match (outcome, reader.segments) {
        (Ok(()), _) => {}
        (Err(error), 0) if error.is_cut() => return Err(Problem::CutEarly.into()),
        (Err(error), whole) if error.is_cut() => reader.extras.warnings.push(format!(
            "its end is missing: it was cut short or is still being written; {whole} whole {} read",
            if whole == 1 { "segment was" } else { "segments were" },
        )),
        (Err(error), _) => return Err(error),
    }
    Ok(reader.extras)
}

struct Reader<'a> {
    items: Items<'a>,
    room: Room,
    /// Merged recordings take turns, and repeat their source each time.
    sources: HashMap<SourceId, Arc<Source>>,
    sources_held: usize,
    source: Option<Arc<Source>>,
    segments: u64,
    extras: Extras,
}

impl Reader<'_> {
    /// Several snapshots may follow each other, as `cat` leaves them.
    fn snapshots(&mut self, mut found: impl FnMut(Segment)) -> Result<()> {
        while super::begins(self.items.0.ahead(MAGIC.len())) {
            self.header()?;
            let first = self.segments;
            loop {
                let place = Place::Segment(self.segments + 1);
                match self.items.next().map_err(|error| error.at(place))? {
                    v1::Record::Segment(head) => {
                        found(self.segment(*head).map_err(|error| error.at(place))?);
                        self.segments += 1;
                    }
                    v1::Record::End { segments } if segments == self.segments - first => break,
                    v1::Record::End { segments } => {
                        let held = self.segments - first;
                        let why = format!("it should hold {segments} segments, and holds {held}");
                        return Err(ReadError::damaged(why));
                    }
                }
            }
        }
        if !self.items.0.ahead(1).is_empty() {
            let place = Place::Byte(self.items.0.offset());
            return Err(ReadError::damaged("data follows its end").at(place));
        }
        self.items.0.failure()
    }

    fn header(&mut self) -> Result<()> {
        let (_magic, version): ([u8; 8], [u8; 4]) = self.items.next()?;
        match u32::from_le_bytes(version) {
            VERSION => {}
            0 => return Err(ReadError::damaged("its format's version is 0")),
            newer => return Err(Problem::Newer(newer).into()),
        }
        let header: v1::Header = self.items.next()?;
        if self.extras.view.is_empty() {
            self.extras.view = header.view;
        }
        self.source = None;
        Ok(())
    }

    fn source(&mut self, stored: Option<v1::Source>) -> Result<Arc<Source>> {
        if let Some(stored) = stored {
            let source = load::source(stored)?;
            let known = self.sources.entry(source.id).or_default();
            if **known != source {
                let names = [&source.host, &source.boot_id, &source.kernel].into_iter().flatten();
                let names = names.chain(&source.notes).chain([&source.scope]);
                self.sources_held += names.map(|name| name.len() + 128).sum::<usize>();
                self.room.check(self.sources_held)?;
                *known = Arc::new(source);
            }
            self.source = Some(known.clone());
        }
        self.source.clone().ok_or_else(|| ReadError::damaged("it has no source"))
    }

    fn segment(&mut self, head: v1::Segment) -> Result<Segment> {
        if head.end < head.start {
            return Err(ReadError::damaged("it ends before it starts"));
        }
        let source = self.source(head.source)?;
        let mut parts = Parts {
            items: &mut self.items,
            room: self.room,
            builder: Builder::default(),
            shared: Shared::default(),
        };
        let ids = parts.names()?;
        parts.list(|builder, shared, stored| {
            builder.process(shared.process(stored));
            Ok(())
        })?;
        parts.list(|builder, _, stored| {
            let row = load::row(stored, &ids)?;
            let id = builder.row(row.key);
            builder.add(id, &row.figures);
            Ok(())
        })?;
        let calls = KeptCalls {
            latest: parts.list(|_, shared, stored| Ok(shared.call(stored)))?,
            slowest: parts.list(|_, shared, stored| Ok(shared.call(stored)))?,
            in_flight: parts.list(|_, shared, stored: v1::InFlight| {
                Ok(InFlight { call: shared.call(stored.call), age: Nanos(stored.age) })
            })?,
        };
        let mut builder = parts.builder;
        builder.keep(calls);
        builder.lose(head.lost);
        builder.set_detail(head.detail.into());
        Ok(builder.seal(source, Span { start: Timestamp(head.start), end: Timestamp(head.end) }))
    }
}

/// The lists of one segment. A list's length is only a claim, so memory is counted as it fills.
struct Parts<'a, 'b> {
    items: &'a mut Items<'b>,
    room: Room,
    builder: Builder,
    shared: Shared,
}

impl Parts<'_, '_> {
    fn names(&mut self) -> Result<Ids> {
        Ok(Ids {
            paths: self.tree::<PathId>("path", Builder::child)?,
            stacks: self.tree::<StackId>("stack", Builder::frame)?,
            syscalls: self.list(|builder, _, name: v1::Text| Ok(builder.syscall(&name.0)))?,
            mounts: self
                .list(|builder, shared, stored| Ok(builder.mount(&shared.mount(stored))))?,
            actors: self
                .list(|builder, shared, stored| Ok(builder.actor(&shared.actor(stored))))?,
        })
    }

    fn tree<Id: Copy + Default>(
        &mut self,
        what: &str,
        child: fn(&mut Builder, Id, &[u8]) -> Id,
    ) -> Result<Vec<Id>> {
        let (mut ids, mut depths) = (vec![Id::default()], vec![0u16]);
        for _ in 0..self.items.next::<u64>()? {
            let (node, length) = self.items.peek::<v1::Node<'_>>()?;
            let depth = look_up(&depths, node.parent, what)? + 1;
            if usize::from(depth) > limits::STORED_DEPTH {
                return Err(ReadError::damaged(format!("a {what} is too deep")));
            }
            ids.push(child(&mut self.builder, ids[node.parent as usize], node.label));
            depths.push(depth);
            self.items.0.consume(length);
            self.hold(size_of::<Id>())?;
        }
        Ok(ids)
    }

    fn list<Stored: for<'de> Deserialize<'de>, T>(
        &mut self,
        mut load: impl FnMut(&mut Builder, &mut Shared, Stored) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut loaded = Vec::new();
        for _ in 0..self.items.next::<u64>()? {
            loaded.push(load(&mut self.builder, &mut self.shared, self.items.next()?)?);
            self.hold(size_of::<T>())?;
        }
        Ok(loaded)
    }

    fn hold(&mut self, bytes: usize) -> Result<()> {
        self.shared.held += 2 * bytes;
        self.room.check(self.shared.held + self.builder.memory())
    }
}

struct Items<'a>(Input<'a>);

impl Items<'_> {
    fn next<T: for<'de> Deserialize<'de>>(&mut self) -> Result<T> {
        let (item, length) = self.peek()?;
        self.0.consume(length);
        Ok(item)
    }

    /// The next item, and its length in the file.
    fn peek<'de, T: Deserialize<'de>>(&'de mut self) -> Result<(T, usize)> {
        let (ahead, shortfall) = self.0.at_most(limits::ITEM);
        match postcard::take_from_bytes(ahead) {
            Ok((item, rest)) => Ok((item, ahead.len() - rest.len())),
            Err(postcard::Error::DeserializeUnexpectedEnd) if ahead.len() < limits::ITEM => {
                Err(shortfall())
            }
            Err(postcard::Error::DeserializeUnexpectedEnd) => Err(ReadError::damaged(format!(
                "an item is longer than the limit of {} MiB",
                limits::ITEM >> 20
            ))),
            Err(_) => Err(ReadError::damaged("an item holds a value that it cannot have")),
        }
    }
}
