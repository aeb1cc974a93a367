//! What the worker gives a view to get its figures with.

mod cache;
mod clock;
mod context;
mod series;
mod summary;
mod worst;

pub use self::cache::{Cache, Memo};
pub use self::clock::{Clock, Window, day_and_time, stopwatch, time_of_day};
pub use self::context::{
    Appearance, Cancellable, Compared, Context, Params, has_stacks, verdict_lines,
};
pub use self::series::TimeSeries;
pub use self::summary::{Summary, has_time_labels};
