//! The fields of a row or a call, but for its path and its stack.

use std::borrow::Cow;

use crate::{Actor, Call, Errno, Field, Mount, Name, Op, OpenFlags, Pid, Source};

/// One definition of each field, which grouping and filtering share.
#[derive(Clone, Copy)]
pub(crate) struct FieldValues<'a> {
    pub source: &'a Source,
    pub actor: &'a Actor,
    pub syscall: &'a [u8],
    pub op: Op,
    pub mount: Option<&'a Mount>,
    pub flags: Option<OpenFlags>,
    pub errno: Option<Errno>,
}

impl<'a> FieldValues<'a> {
    pub fn of_call(call: &'a Call, source: &'a Source) -> Self {
        let Call { op, flags, errno, .. } = *call;
        let mount = call.mount.as_ref();
        Self { source, actor: &call.actor, syscall: &call.syscall, op, mount, flags, errno }
    }

    /// The field as text, numbers in decimal; `None` where it is unknown.
    pub fn text(&self, field: Field) -> Option<Cow<'a, [u8]>> {
        if !self.source.records_field(field) {
            return None;
        }
        let name = |name: &'a Name| Cow::Borrowed(&**name);
        let shown = |value: &dyn ToString| Cow::Owned(value.to_string().into_bytes());
        let number = |pid: Pid| shown(&pid);
        let actor = self.actor;
        match field {
            Field::Mount => self.mount.map(|mount| name(&mount.point)),
            Field::Fstype => self.mount.map(|mount| name(&mount.fstype)),
            Field::Syscall => Some(self.syscall.into()),
            Field::Op => Some(self.op.name().as_bytes().into()),
            Field::Comm => actor.comm.as_ref().map(name),
            Field::Thread => actor.thread.as_ref().map(name),
            Field::Pid => actor.process.map(|process| number(process.pid)),
            Field::Tid => actor.tid.map(number),
            Field::Ppid => actor.ppid.map(number),
            Field::User => actor.user.as_ref().map(name),
            Field::Cgroup => actor.cgroup.as_ref().map(name),
            Field::Container => actor.container.as_ref().map(name),
            Field::Cmdline => actor.cmdline.as_ref().map(name),
            Field::Host => self.source.host.as_ref().map(name),
            Field::Flags => self.flags.map(|flags| shown(&flags)),
            Field::Errno => Some(self.errno.map(|errno| shown(&errno)).unwrap_or_default()),
            Field::Path | Field::Dir | Field::Name | Field::Ext | Field::Stack => None,
        }
    }
}
