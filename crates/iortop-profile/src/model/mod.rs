//! What is recorded: calls are summed in rows, rows are sealed in segments, and a profile is a list
//! of those.

mod builder;
mod call;
mod cause;
mod field;
pub(crate) mod field_values;
mod figures;
#[cfg(feature = "generate")]
pub mod generate;
mod losses;
mod metric;
pub(crate) mod packed;
pub(crate) mod partial;
mod profile;
mod resources;
pub(crate) mod row;
pub(crate) mod segment;
pub(crate) mod source;
mod space;
mod totals;

pub use self::builder::Builder;
pub use self::call::{Call, InFlight, KeptCalls};
pub use self::cause::{Blocker, Cause, CauseShare, Causes};
pub use self::field::{Field, Subject};
pub use self::figures::{Figures, Sample};
pub use self::losses::{Losses, Missing, NOT_SAMPLED, UNNAMED};
pub use self::metric::Metric;
pub use self::profile::Profile;
pub use self::resources::{Device, DeviceUser, Limits, Resources};
pub use self::row::{BlockerId, Mount, Row, RowKey};
pub use self::segment::Segment;
pub use self::source::Source;
pub use self::space::{HeldFile, MountSpace, Space};
pub use self::totals::Totals;
pub use crate::basics::meaning::Meaning;
