//! iortop's model of file I/O. It does no I/O itself and knows no kernel.
//!
//! ```text
//! calls ─▶ Builder ── seal ─▶ Arc<Segment> ─▶ Profile ── Query ─▶ Table, Tree, …
//! ```
//!
//! Start at [`model`] and [`query`]. The root has the units and names that all modules share.
//! What is deprecated there converts to and from its successor with `From`.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod basics;
pub mod compact;
mod compat;
pub mod diff;
pub mod error;
pub mod findings;
pub mod model;
pub mod moment;
pub mod query;
mod store;
pub mod words;

pub use basics::actor::{Actor, Process, ProcessKey};
pub use basics::cancel::{Cancel, Cancelled};
pub use basics::detail::Detail;
pub use basics::histogram::Histogram;
pub use basics::name::Name;
pub use basics::quantity::{Count, QuantityError, Unit};
pub use basics::spelling::UnknownName;
pub use basics::syscall::{Errno, Op, OpenFlags};
pub use basics::units::{Bytes, Growth, Nanos, Pid, Span, Timestamp};
pub use basics::value::Value;
pub use compat::*;
pub use model::row::{ActorId, FileKind, MountId, PathId, RowId, StackId, SyscallId};
pub use model::source::{Origin, SourceId};
pub use query::filter::FilterError;
pub use query::glance::Glance;
pub use query::sort::Direction;
pub use query::tree::NodeId;

/// Writes a `#[non_exhaustive]` struct as a literal, which Rust allows only in its own crate.
/// Members that are not given come from the value after `..`, or else are the defaults.
///
/// ```
/// use iortop_profile::{build, model::Field, query::Query};
///
/// let query = build!(Query { by: vec![Field::Path] });
/// assert!(query.filter.is_empty());
/// ```
#[macro_export]
macro_rules! build {
    (@value $member:ident) => { $member };
    (@value $member:ident $value:expr) => { $value };
    (@rest) => { ::core::default::Default::default() };
    (@rest $rest:expr) => { $rest };
    ($type:path { $($member:ident $(: $value:expr)?),* $(, $(..$rest:expr)?)? }) => {{
        // As in a literal, the members are worked out before the rest.
        let values = ($($crate::build!(@value $member $($value)?),)*);
        let mut built: $type = $crate::build!(@rest $($($rest)?)?);
        ($(built.$member,)*) = values;
        built
    }};
}
