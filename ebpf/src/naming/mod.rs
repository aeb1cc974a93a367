//! From what a call holds, such as an fd, a string or a task, to an id that user space can resolve.

pub mod actor;
pub mod argument;
pub mod blocker;
pub mod file;
pub mod holder;
pub mod inode;
pub mod mapped;
pub mod space;
pub mod view;
pub mod walk;
pub mod within;
