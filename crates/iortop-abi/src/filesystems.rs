//! Which filesystems are not storage, and which are another program's or another machine's.

/// The magic numbers and names of those through which the kernel shows its own state.
pub const KERNEL_STATE: [(u32, &str); 20] = [
    (0x9fa0, "proc"),
    (0x6265_6572, "sysfs"),
    (0x0027_e0eb, "cgroup"),
    (0x6367_7270, "cgroup2"),
    (0x6462_6720, "debugfs"),
    (0x7472_6163, "tracefs"),
    (0x7363_6673, "securityfs"),
    (0xcafe_4a11, "bpf"),
    (0x6265_6570, "configfs"),
    (0x6e73_6673, "nsfs"),
    (0x5049_4446, "pidfs"),
    (0x0904_1934, "anon_inodefs"),
    (0x1cd1, "devpts"),
    (0x1980_0202, "mqueue"),
    (0xf97c_ff8c, "selinuxfs"),
    (0x5a3c_69f0, "apparmorfs"),
    (0xde5e_81e4, "efivarfs"),
    (0x6165_676c, "pstore"),
    (0x6573_5543, "fusectl"),
    (0x4249_4e4d, "binfmt_misc"),
];

/// The magic numbers of those whose files come from a server.
pub const REMOTE_FILESYSTEMS: [u32; 9] = [
    0x6969,      // NFS
    0x6573_5546, // FUSE and virtiofs
    0xff53_4d42, // CIFS
    0xfe53_4d42, // SMB2
    0x0102_1997, // 9P
    0x00c3_6400, // CephFS
    0x6b41_4653, // AFS
    0x0bd0_0bd0, // Lustre
    0x2003_0528, // OrangeFS
];
