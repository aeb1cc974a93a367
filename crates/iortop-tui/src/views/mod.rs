//! The views, each in a file or a folder of its own.

pub mod calls;
pub mod details;
pub mod devices;
pub mod files;
pub mod findings;
pub mod flame;
pub mod latency;
pub mod processes;
pub mod syscalls;

use iortop_profile::model::Profile;

use crate::view::View;
use crate::widgets::TableView;

/// The tabs from left to right, as they are at the start. Their number keys, their lines of the help
/// and their part of a saved view all follow from this list.
pub fn all(profile: &Profile) -> Vec<Box<dyn View>> {
    vec![
        Box::new(TableView::new(files::Files)),
        Box::new(TableView::new(processes::Processes)),
        Box::new(TableView::new(syscalls::Syscalls)),
        Box::new(flame::Flame::new(profile)),
        Box::new(latency::Latency::default()),
        Box::new(calls::Calls::default()),
        Box::new(findings::Findings),
        Box::new(devices::Devices),
    ]
}
