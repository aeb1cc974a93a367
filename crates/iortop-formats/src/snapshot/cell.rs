//! How each type of value is stored, in both versions. It is postcard, and must never change.

use std::io::BufRead;
use std::sync::Arc;

use iortop_profile::model::{BlockerId, Cause};
use iortop_profile::{
    ActorId, Bytes, Detail, Errno, FileKind, Growth, Histogram, MountId, Name, Nanos, Op,
    OpenFlags, Origin, PathId, Pid, ProcessKey, SourceId, StackId, SyscallId, Timestamp,
};
use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use super::shared::Shared;
use super::word::{self, Skipped, Word};
use crate::error::{Problem, ReadError};
use crate::limits;
use crate::stream::Input;

/// One value of a column. Zero bytes must decode, as that is how a column that is left out reads.
pub(super) trait Cell {
    fn encode(&self, to: &mut Vec<u8>);
    /// It overwrites the value, so that a cell can be a view of a part of another value.
    fn decode(&mut self, from: &mut Decoder<'_, '_>);
}

/// What decoding a record adds to.
#[derive(Default)]
pub(super) struct Context {
    pub shared: Shared,
    pub skipped: Skipped,
}

/// After an error it gives default values, so a caller checks only once, with [`Self::finish`].
pub(super) struct Decoder<'a, 'c> {
    pub bytes: &'a [u8],
    pub context: &'c mut Context,
    error: Option<Problem>,
}

impl<'a, 'c> Decoder<'a, 'c> {
    pub fn new(bytes: &'a [u8], context: &'c mut Context) -> Self {
        Self { bytes, context, error: None }
    }

    /// Decodes one item from the start of `input`, and consumes it.
    pub fn read<T>(
        input: &mut Input<'_>,
        context: &mut Context,
        decode: impl FnOnce(&mut Decoder<'_, '_>) -> T,
    ) -> Result<T, ReadError> {
        let (ahead, shortfall) = input.at_most(limits::ITEM);
        let mut from = Decoder::new(ahead, context);
        let item = decode(&mut from);
        let length = ahead.len() - from.bytes.len();
        match from.error {
            None => drop(shortfall),
            Some(Problem::Cut) if ahead.len() < limits::ITEM => return Err(shortfall()),
            Some(Problem::Cut) => return Err(ReadError::too_long("an item", limits::ITEM)),
            Some(problem) => return Err(problem.into()),
        }
        input.consume(length);
        Ok(item)
    }

    /// For bytes whose length was stated, so that running out of them is damage and no cut.
    pub fn finish(self) -> Result<(), ReadError> {
        match self.error {
            None => Ok(()),
            Some(Problem::Cut) => Err(ReadError::damaged("a part is shorter than what it holds")),
            Some(problem) => Err(problem.into()),
        }
    }

    pub fn has_more(&self) -> bool {
        !self.bytes.is_empty() && self.error.is_none()
    }

    #[inline]
    pub fn next<T: Cell + Default>(&mut self) -> T {
        let mut value = T::default();
        value.decode(self);
        value
    }

    /// A value that postcard knows.
    #[inline]
    pub fn plain<T: Deserialize<'a> + Default>(&mut self) -> T {
        match postcard::take_from_bytes(self.bytes) {
            Ok((value, rest)) => {
                self.bytes = rest;
                return value;
            }
            Err(postcard::Error::DeserializeUnexpectedEnd) => {
                self.error.get_or_insert(Problem::Cut);
            }
            Err(_) => self.reject(),
        }
        T::default()
    }

    /// The same for an unsigned number. Most take one byte, which is then the number itself.
    #[inline(always)]
    fn number<T: Deserialize<'a> + Default + From<u8>>(&mut self) -> T {
        match self.bytes {
            [small @ ..0x80, rest @ ..] => {
                self.bytes = rest;
                (*small).into()
            }
            _ => self.plain(),
        }
    }

    #[cold]
    pub fn reject(&mut self) {
        let why = || Problem::Damaged("an item holds a value that it cannot have".into());
        self.error.get_or_insert_with(why);
    }
}

/// Adds a value that postcard knows.
#[inline]
pub(super) fn put(value: &(impl Serialize + ?Sized), to: &mut Vec<u8>) {
    postcard::serialize_with_flavor(value, Append(to)).expect("numbers and text can be stored");
}

/// Takes a byte at a time. Most values have one or two, and a call of `memcpy` costs more than those.
struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// For types that are stored as another: each has an expression for either direction.
macro_rules! stored_as {
    ($($type:ty: |$value:ident| $store:expr, |$from:ident| $load:expr;)*) => {$(
        impl Cell for $type {
            #[inline]
            fn encode(&self, to: &mut Vec<u8>) {
                let $value = self;
                put(&$store, to);
            }

            #[inline]
            fn decode(&mut self, $from: &mut Decoder<'_, '_>) {
                *self = $load;
            }
        }
    )*};
}

macro_rules! plain {
    ($($type:ty),*) => { stored_as! { $($type: |it| it, |from| from.plain();)* } };
}

macro_rules! newtypes {
    ($($type:ty),*) => { stored_as! { $($type: |it| it.0, |from| Self(from.next());)* } };
}

/// For enums, which are stored as the position of their variant here. A new variant goes last, and
/// an older release takes it for the one after `else`.
macro_rules! choices {
    ($($type:ident $name:literal: $($variant:ident)|* else $fallback:ident;)*) => {stored_as! {$(
        $type: |it| [$(Self::$variant),*].iter().take_while(|other| *other != it).count(), |from| {
            let position: usize = from.number();
            [$(Self::$variant),*].get(position).copied().unwrap_or_else(|| {
                from.context.skipped.add(format!("some values of {}", $name));
                Self::$fallback
            })
        };
    )*}};
}

plain!(bool, u16, i32, i64, String);
newtypes!(Nanos, Bytes, Growth, Timestamp, Pid);
newtypes!(PathId, StackId, SyscallId, MountId, ActorId, BlockerId);

choices! {
    Origin "origin": Capture | IoRiot | FlameGraph else Capture;
    Detail "detail": Whole | TimeFolded | ThreadsFolded | ProcessesFolded | PathsFolded
        else PathsFolded;
    FileKind "kind": Unknown | Regular | Directory | Link | BlockDevice | NotStorage else Unknown;
    Op "op": Read | Write | Copy | Sync | Open | Close | Stat | List | Create | Delete | Rename
        | Lock | Map | Other else Other;
}

stored_as! {
    u32: |it| it, |from| from.number();
    u64: |it| it, |from| from.number();
    SourceId: |it| it.0.to_be_bytes(), |from| Self(u128::from_be_bytes(from.plain()));
    ProcessKey: |it| (it.pid.0, it.born.0), |from| Self { pid: from.next(), born: from.next() };
    // 0 is unknown, and so is a cause that is newer than this release. A new one goes last.
    Option<Cause>: |it| it.map_or(0, |cause| cause as usize + 1), |from| cause(from);
    Option<Errno>: |it| it.map(|errno| errno.0), |from| from.next::<Option<_>>().map(Errno);
    Option<OpenFlags>: |it| it.map(|flags| flags.0), |from| from.next::<Option<_>>().map(OpenFlags);
    Histogram: |it| Vec::from_iter(it.buckets()), |from| histogram(from);
}

#[inline]
fn cause(from: &mut Decoder<'_, '_>) -> Option<Cause> {
    let cause = Cause::ALL.get(from.number::<usize>().checked_sub(1)?).copied();
    if cause.is_none() {
        from.context.skipped.add("some values of cause".into());
    }
    cause
}

fn histogram(from: &mut Decoder<'_, '_>) -> Histogram {
    let length = length(from);
    let buckets = (0..length).map(|_| match (from.number(), from.number()) {
        sound @ (..Histogram::BUCKETS, _) => sound,
        _ => {
            from.reject();
            (0, 0)
        }
    });
    Histogram::of_buckets(buckets)
}

/// The length of a list within a cell. None is longer than a stack.
fn length(from: &mut Decoder<'_, '_>) -> usize {
    let length = from.number();
    if length > limits::STORED_DEPTH {
        from.reject();
        return 0;
    }
    length
}

/// Text that no other item is likely to have, and so is not shared as a [`Name`] is.
impl Cell for Vec<u8> {
    fn encode(&self, to: &mut Vec<u8>) {
        encode_text(self, to);
    }

    fn decode(&mut self, from: &mut Decoder<'_, '_>) {
        from.plain::<&[u8]>().clone_into(self);
    }
}

impl Cell for Name {
    fn encode(&self, to: &mut Vec<u8>) {
        encode_text(self, to);
    }

    fn decode(&mut self, from: &mut Decoder<'_, '_>) {
        let name = from.plain::<&[u8]>().into();
        *self = from.context.shared.name(name);
    }
}

/// The same bytes as `put` gives, which would take them one at a time.
fn encode_text(text: &[u8], to: &mut Vec<u8>) {
    put(&text.len(), to);
    to.extend_from_slice(text);
}

impl Cell for Word {
    fn encode(&self, to: &mut Vec<u8>) {
        match word::SHORT.iter().position(|short| short == self) {
            Some(position) => put(&(position + 1), to),
            None => put(&(0u8, &**self), to),
        }
    }

    fn decode(&mut self, from: &mut Decoder<'_, '_>) {
        match from.plain::<usize>().checked_sub(1).map(|position| word::SHORT.get(position)) {
            Some(Some(&short)) => *self = short.into(),
            Some(None) => from.reject(),
            None => match from.plain::<&[u8]>() {
                spelled if spelled.len() > limits::WORD => from.reject(),
                spelled => *self = Name::escape(spelled, |_| false).into(),
            },
        }
    }
}

impl<T: Cell + Default> Cell for Option<T> {
    #[inline]
    fn encode(&self, to: &mut Vec<u8>) {
        self.is_some().encode(to);
        self.iter().for_each(|value| value.encode(to));
    }

    #[inline]
    fn decode(&mut self, from: &mut Decoder<'_, '_>) {
        *self = from.next::<bool>().then(|| from.next());
    }
}

impl<A: Cell, B: Cell> Cell for (A, B) {
    fn encode(&self, to: &mut Vec<u8>) {
        self.0.encode(to);
        self.1.encode(to);
    }

    fn decode(&mut self, from: &mut Decoder<'_, '_>) {
        self.0.decode(from);
        self.1.decode(from);
    }
}

macro_rules! lists {
    ($($type:ty),*) => {$(
        impl<T: Cell + Default> Cell for $type {
            fn encode(&self, to: &mut Vec<u8>) {
                put(&self.len(), to);
                self.iter().for_each(|value| value.encode(to));
            }

            fn decode(&mut self, from: &mut Decoder<'_, '_>) {
                *self = (0..length(from)).map(|_| from.next()).collect();
            }
        }
    )*};
}

lists!(Vec<T>, Arc<[T]>);
