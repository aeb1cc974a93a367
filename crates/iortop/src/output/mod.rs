//! Output that appears whole or not at all, belongs to the user who called `sudo`, and can be given up.

mod directory;
mod draft;
mod elsewhere;
mod file;
mod names;
mod resolve;
mod target;
mod trust;
mod writer;

pub use self::directory::Directory;
pub use self::elsewhere::{place_elsewhere, rescue, save_elsewhere};
pub use self::file::{Output, create_log, make_directory, write};
pub use self::names::{snapshot_name, stamped_name};
pub use self::resolve::NewDirectories;
pub use self::target::Target;
pub use self::writer::{
    Stalled, Writer, close_inherited_if_abandoned, mark_abandoned, on_filesystem, open_in_time,
};
