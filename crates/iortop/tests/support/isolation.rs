//! Private PID and mount namespaces, for tests that mount things or trace with no scope.

use std::env;
use std::ffi::CString;
use std::path::Path;
use std::process::Command;

use rustix::mount::MountFlags;

use super::{Process, Scratch, workloads_path};

const SCRATCH: &str = "IORTOP_TEST_ISOLATED";

/// Runs `body` as process 1 of new PID and mount namespaces. Its mounts and processes end with it.
///
/// The test binary is started again there for this one test, so whatever comes before this call
/// runs twice, and nothing should come after it. It needs root.
pub fn isolated(body: impl FnOnce(&Scratch)) {
    isolated_beside(|_| (), body);
}

/// As [`isolated`], while whatever `outside` returns lives on outside the namespaces.
pub fn isolated_beside<T>(outside: impl FnOnce(&Scratch) -> T, body: impl FnOnce(&Scratch)) {
    if let Some(path) = env::var_os(SCRATCH) {
        return body(&Scratch::borrowed(path.into()));
    }
    // Removed from out here, where nothing is mounted on it.
    let scratch = Scratch::new();
    let _outside = outside(&scratch);
    let thread = std::thread::current();
    let test = thread.name().expect("the harness names a test's thread after it");
    let mut command = Command::new("unshare");
    command
        .args(["--pid", "--fork", "--kill-child", "--mount-proc"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", test, "--include-ignored"])
        .env(SCRATCH, scratch.as_os_str())
        .env("IORTOP_TEST_WORKLOADS", workloads_path());
    let inner = Process::spawn(&mut command).finish();
    let passed = inner.status.success() && inner.stdout.contains(" 1 passed;");
    let output = format!("\n{}{}", inner.stdout, inner.stderr).replace('\n', "\n    ");
    assert!(passed, "in its own namespaces:{output}");
}

/// Mounts a filesystem that needs no device, and makes `target` first. Only inside [`isolated`].
pub fn mount(fstype: &str, target: impl AsRef<Path>, options: &str) {
    assert!(env::var_os(SCRATCH).is_some(), "tests mount only in their own namespace");
    std::fs::create_dir_all(&target).unwrap();
    let options = CString::new(options).unwrap();
    rustix::mount::mount(fstype, target.as_ref(), fstype, MountFlags::empty(), options.as_c_str())
        .unwrap_or_else(|error| panic!("cannot mount {fstype} with {options:?}: {error}"));
}
