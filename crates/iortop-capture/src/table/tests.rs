use std::collections::BTreeSet;

use iortop_abi::{OPCODES, SYSCALLS, Shape, latency_bucket};
use iortop_profile::model::Meaning;
use iortop_profile::{Histogram, Nanos, OpenFlags};
use syscalls::{aarch64, x86, x86_64};

use super::abi::{Abi, NEWER};
use super::spec::Spec;
use super::{Architecture, rows};

/// The syscalls that have no row, under the reason.
const LEFT_OUT: &str = "
    # They change the table of fds and do no I/O.
    dup dup2 dup3 close_range pidfd_getfd getcwd umask
    # They wait for many fds at once.
    select _newselect pselect6 pselect6_time64 poll ppoll ppoll_time64 epoll_create epoll_create1
    epoll_ctl epoll_ctl_old epoll_pwait epoll_pwait2 epoll_wait epoll_wait_old
    # Their requests are counted instead.
    io_cancel io_destroy io_setup io_uring_register io_uring_setup
    # They manage filesystems, swap, quotas or watches.
    acct fsconfig fsmount fsopen fspick listmount statmount mount_setattr open_tree open_tree_attr
    quotactl quotactl_fd swapoff swapon sysfs ustat fanotify_init fanotify_mark inotify_add_watch
    inotify_init inotify_init1 inotify_rm_watch
    # They make or use what is not storage, and return no count of bytes that is theirs alone.
    pipe pipe2 vmsplice eventfd eventfd2 signalfd signalfd4 memfd_secret userfaultfd timerfd_create
    timerfd_gettime timerfd_gettime64 timerfd_settime timerfd_settime64 accept accept4 bind connect
    getpeername getsockname getsockopt listen recvmmsg recvmmsg_time64 sendmmsg setsockopt shutdown
    socket socketcall socketpair
    # Memory. What it fetches from a file shows as faults.
    brk get_mempolicy madvise map_shadow_stack mbind membarrier migrate_pages mincore mlock mlock2
    mlockall move_pages mprotect mremap mseal munlock munlockall munmap pkey_alloc pkey_free
    pkey_mprotect process_madvise process_mrelease process_vm_readv process_vm_writev
    remap_file_pages set_mempolicy set_mempolicy_home_node
    # Messages, semaphores and futexes.
    futex futex_requeue futex_time64 futex_wait futex_waitv futex_wake get_robust_list ipc
    set_robust_list mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedreceive_time64
    mq_timedsend mq_timedsend_time64 mq_unlink msgctl msgget msgrcv msgsnd semctl semget semop
    semtimedop semtimedop_time64 shmat shmctl shmdt shmget
    # Processes, scheduling and signals.
    arch_prctl clone clone3 exit exit_group fork get_thread_area getcpu getpgid getpgrp getpid
    getppid getpriority getrlimit getrusage getsid gettid ioprio_get ioprio_set kcmp kill
    modify_ldt nice pause personality pidfd_open pidfd_send_signal prctl prlimit64 ptrace
    listns rseq_slice_yield
    restart_syscall rseq rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn
    rt_sigsuspend rt_sigtimedwait rt_sigtimedwait_time64 rt_tgsigqueueinfo sched_get_priority_max
    sched_get_priority_min sched_getaffinity sched_getattr sched_getparam sched_getscheduler
    sched_rr_get_interval sched_rr_get_interval_time64 sched_setaffinity sched_setattr
    sched_setparam sched_setscheduler sched_yield set_thread_area set_tid_address setpgid
    setpriority setrlimit setsid sgetmask sigaction sigaltstack signal sigpending sigprocmask
    sigreturn sigsuspend ssetmask tgkill tkill ugetrlimit vfork vm86 vm86old wait4 waitid waitpid
    # Identity and security.
    add_key capget capset getegid getegid32 geteuid geteuid32 getgid getgid32 getgroups getgroups32
    getresgid getresgid32 getresuid getresuid32 getuid getuid32 keyctl landlock_add_rule
    landlock_create_ruleset landlock_restrict_self lsm_get_self_attr lsm_list_modules
    lsm_set_self_attr request_key seccomp setfsgid setfsgid32 setfsuid setfsuid32 setgid setgid32
    setgroups setgroups32 setregid setregid32 setresgid setresgid32 setresuid setresuid32 setreuid
    setreuid32 setuid setuid32
    # Time.
    adjtimex alarm clock_adjtime clock_adjtime64 clock_getres clock_getres_time64 clock_gettime
    clock_gettime64 clock_nanosleep clock_nanosleep_time64 clock_settime clock_settime64 getitimer
    gettimeofday nanosleep setitimer settimeofday stime time timer_create timer_delete
    timer_getoverrun timer_gettime timer_gettime64 timer_settime timer_settime64 times
    # The machine.
    bpf delete_module finit_module getrandom init_module ioperm iopl kexec_file_load kexec_load
    oldolduname olduname perf_event_open reboot setdomainname sethostname sysinfo syslog uname
    uprobe uretprobe vhangup
    # Never implemented, or long gone.
    _sysctl afs_syscall bdflush break create_module ftime get_kernel_syms getpmsg gtty idle lock
    lookup_dcookie mpx nfsservctl prof profil putpmsg query_module security stty tuxcall ulimit
    uselib vserver
";

fn left_out() -> BTreeSet<&'static str> {
    let lines = LEFT_OUT.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(str::split_whitespace).collect()
}

fn specs() -> impl Iterator<Item = &'static Spec> {
    rows::SYSCALLS.iter().chain(rows::SOCKETS)
}

fn in_table() -> Vec<&'static str> {
    specs().flat_map(|spec| std::iter::once(&spec.name).chain(spec.aliases)).copied().collect()
}

/// The crate's own iterators stop one short of the last syscall.
fn known() -> BTreeSet<&'static str> {
    let names = |number| {
        let x86 = [
            x86_64::Sysno::new(number).map(|call| call.name()),
            x86::Sysno::new(number).map(|call| call.name()),
        ];
        x86.into_iter().chain([aarch64::Sysno::new(number).map(|call| call.name())]).flatten()
    };
    let all = (0..4096).flat_map(names).map(|name| name.trim_start_matches("r#"));
    all.chain(NEWER.map(|(name, _)| name)).collect()
}

#[test]
fn every_syscall_of_every_abi_has_a_row_or_a_reason_and_never_both() {
    let mut accounted = in_table();
    accounted.extend(left_out());
    accounted.sort_unstable();
    let known: Vec<_> = known().into_iter().collect();
    let missing: Vec<_> = known.iter().filter(|name| !accounted.contains(name)).collect();
    assert!(missing.is_empty(), "give these a row or a reason: {missing:?}");
    assert_eq!(accounted, known, "a name is unknown, or stands twice");
}

#[test]
fn every_call_that_is_counted_has_a_meaning() {
    let is_counted =
        |spec: &&Spec| !matches!(spec.row.shape, Shape::NONE | Shape::AIO_SUBMIT | Shape::AIO_REAP);
    let requests = rows::URING.iter().map(|row| &row.1).chain(rows::AIO.iter().map(|row| &row.1));
    for spec in specs().chain(requests).filter(is_counted) {
        assert!(Meaning::of(spec.name.as_bytes()).is_known(), "{}", spec.name);
    }
}

#[test]
fn numbers_are_those_of_the_kernel_and_fit_the_probe() {
    let numbers = |abi: Abi, name| {
        abi.numbers(specs().find(|spec| spec.name == name).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(numbers(Abi::X86_64, "newfstatat"), [262]);
    assert_eq!(numbers(Abi::I386, "newfstatat"), [300]);
    assert_eq!(numbers(Abi::Arm64, "newfstatat"), [79]);
    assert_eq!(numbers(Abi::Arm64, "read"), [63]);
    assert!(numbers(Abi::Arm64, "open").is_empty());
    assert_eq!(numbers(Abi::I386, "mmap"), [192]);
    for abi in [Abi::X86_64, Abi::I386, Abi::Arm64] {
        assert!(specs().flat_map(|spec| abi.numbers(spec)).all(|number| number < SYSCALLS));
    }
    let opcodes = rows::URING.iter().map(|row| row.0).chain(rows::AIO.iter().map(|row| row.0));
    assert!(opcodes.flatten().all(|(opcode, _)| *opcode < OPCODES));
}

#[test]
fn open_flags_read_the_same_from_both_architectures() {
    let flags = |name, native| Architecture::named(name).unwrap().open_flags(native);
    let direct_append = OpenFlags(1 | OpenFlags::APPEND.0 | OpenFlags::DIRECT.0);
    assert_eq!(flags("x86_64", 0o142_001), direct_append);
    assert_eq!(flags("aarch64", 0o602_001), direct_append);
    assert_eq!(flags("aarch64", 0o20_040_000), OpenFlags::TMPFILE);
}

#[test]
fn the_probe_buckets_latency_as_the_profile_does() {
    let around = |bit: u32| (0..16).map(move |n| ((1u128 << bit) * (8 + n) / 8) as u64);
    for edge in (0..64).flat_map(around) {
        for nanos in [edge.saturating_sub(1), edge, edge.saturating_add(1)] {
            assert_eq!(latency_bucket(nanos), Histogram::bucket_of(Nanos(nanos)), "{nanos}");
        }
    }
}
