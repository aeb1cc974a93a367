//! The one description of each field. Its value is worked out in `field_values.rs`.

use crate::Op;
use crate::basics::meaning::Meaning;
use crate::basics::path;
use crate::basics::spelling::named;

/// What a field tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// The file, and where it lives.
    File,
    /// The kind of call, and how it went.
    Call,
    /// Who made the call.
    Caller,
    /// The caller's functions.
    Code,
}

#[derive(Clone, Copy)]
enum Form {
    Text,
    Number,
    /// This part of the row's path.
    OfPath(fn(&[u8]) -> &[u8]),
}

struct About {
    subject: Subject,
    form: Form,
    edition: u8,
}

const fn about(subject: Subject, form: Form, edition: u8) -> About {
    About { subject, form, edition }
}

const fn whole(path: &[u8]) -> &[u8] {
    path
}

named! {
    /// One property of a call. Grouping, filtering, columns and exports all name it by this.
    #[non_exhaustive]
    pub enum Field: "field" => About {
        Path = "path" => about(Subject::File, Form::OfPath(whole), 1),
        Dir = "dir" => about(Subject::File, Form::OfPath(path::dir), 1),
        Name = "name" => about(Subject::File, Form::OfPath(path::name), 1),
        Ext = "ext" => about(Subject::File, Form::OfPath(path::ext), 1),
        Mount = "mount" => about(Subject::File, Form::Text, 1),
        Fstype = "fstype" => about(Subject::File, Form::Text, 1),
        Syscall = "syscall" | "tracepoint" => about(Subject::Call, Form::Text, 1),
        Op = "op" => about(Subject::Call, Form::Text, 1),
        Comm = "comm" => about(Subject::Caller, Form::Text, 1),
        Thread = "thread" => about(Subject::Caller, Form::Text, 1),
        Pid = "pid" => about(Subject::Caller, Form::Number, 1),
        Tid = "tid" => about(Subject::Caller, Form::Number, 1),
        User = "user" => about(Subject::Caller, Form::Text, 1),
        Cgroup = "cgroup" => about(Subject::Caller, Form::Text, 1),
        Container = "container" => about(Subject::Caller, Form::Text, 1),
        Host = "host" => about(Subject::Caller, Form::Text, 1),
        Cmdline = "cmdline" => about(Subject::Caller, Form::Text, 1),
        Ppid = "ppid" => about(Subject::Caller, Form::Number, 1),
        Flags = "flags" => about(Subject::Call, Form::Text, 1),
        Errno = "errno" => about(Subject::Call, Form::Text, 1),
        Stack = "stack" => about(Subject::Code, Form::Text, 1),
        Cause = "cause" => about(Subject::Call, Form::Text, 3),
        Holder = "holder" => about(Subject::Caller, Form::Text, 3),
        Wchan = "wchan" => about(Subject::Code, Form::Text, 3),
        Device = "device" => about(Subject::File, Form::Text, 3),
        Hostpath = "hostpath" => about(Subject::File, Form::Text, 5),
        Volume = "volume" => about(Subject::File, Form::Text, 5),
    }
}

impl Field {
    /// Every one, in the order of the manual.
    pub const ALL: &[Self] = &Self::LIST;

    /// What stands above its values in a table.
    pub fn heading(self) -> String {
        self.name().to_uppercase()
    }

    /// What it tells of.
    pub const fn subject(self) -> Subject {
        self.about().subject
    }

    /// The edition of the exports that first had it. Their columns are in the order of this, so
    /// that new ones come after the old.
    pub const fn edition(self) -> u8 {
        self.about().edition
    }

    /// Whether its values are numbers and not text.
    pub const fn is_number(self) -> bool {
        matches!(self.about().form, Form::Number)
    }

    /// Whether it is the path or a part of it.
    pub const fn is_of_path(self) -> bool {
        matches!(self.about().form, Form::OfPath(_))
    }

    /// Whether its values are whole paths, which are compared component by component.
    pub const fn has_components(self) -> bool {
        matches!(self, Self::Path | Self::Dir | Self::Hostpath)
    }

    /// The operation that one of its values stands for, if it is a field whose values do.
    pub fn op_of(self, value: &[u8]) -> Option<Op> {
        match self {
            Self::Syscall => Some(Meaning::of(value).op()),
            Self::Op => Op::ALL.into_iter().find(|op| op.name().as_bytes() == value),
            _ => None,
        }
    }

    /// The part of `path` that it names; all of it, if it names none.
    pub(crate) fn part_of(self, path: &[u8]) -> &[u8] {
        if let Form::OfPath(part) = self.about().form { part(path) } else { path }
    }
}
