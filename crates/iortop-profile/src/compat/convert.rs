//! Conversion between a type and its successor, member by member.

use std::sync::Arc;

use crate::{
    Actor, ActorId, Bytes, Detail, Errno, FileKind, Histogram, MountId, Name, Nanos, Op, OpenFlags,
    Origin, PathId, ProcessKey, SourceId, Span, StackId, SyscallId, Timestamp, Value,
};

/// Like `Into`, but it also reaches into options, lists and results.
pub(super) trait Convert<To> {
    fn convert(self) -> To;
}

macro_rules! unchanged {
    ($($type:ty),*) => {$(
        impl Convert<Self> for $type {
            fn convert(self) -> Self {
                self
            }
        }
    )*};
}

unchanged!(
    bool,
    i32,
    i64,
    u64,
    usize,
    f64,
    String,
    Arc<Actor>,
    Arc<[Name]>,
    ActorId,
    Bytes,
    Detail
);
unchanged!(
    Errno, FileKind, Histogram, MountId, Name, Nanos, Op, OpenFlags, Origin, PathId, ProcessKey
);
unchanged!(SourceId, Span, StackId, SyscallId, Timestamp, Value);

impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
    fn convert(self) -> Option<B> {
        self.map(A::convert)
    }
}

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(self) -> Vec<B> {
        self.into_iter().map(A::convert).collect()
    }
}

impl<A: Convert<B>, B, E> Convert<Result<B, E>> for Result<A, E> {
    fn convert(self) -> Result<B, E> {
        self.map(A::convert)
    }
}

/// Implements both `From` and [`Convert`] with one function.
macro_rules! conversion {
    (|$value:ident: $from:ty| -> $to:ty $body:block) => {
        impl From<$from> for $to {
            fn from($value: $from) -> Self $body
        }

        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                self.into()
            }
        }
    };
}
pub(super) use conversion;
