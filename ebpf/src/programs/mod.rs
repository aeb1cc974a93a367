//! What the kernel runs: `hooks` attaches each program to its event, and `enter` and `exit` are the
//! path of every call.

pub mod aio;
pub mod causes;
pub mod disk;
pub mod earlier;
pub mod enter;
pub mod exit;
pub mod fault;
pub mod growth;
pub mod hooks;
pub mod in_flight;
pub mod lifecycle;
pub mod pairing;
pub mod request;
pub mod stack;
pub mod syscall;
pub mod table_access;
pub mod task_iter;
pub mod uring;
pub mod waits_only;
