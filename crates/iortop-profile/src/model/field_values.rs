//! The fields of a row or a call, but for its path and its stack.

use std::borrow::Cow;

use crate::model::{Blocker, Call, Cause, Field, Mount, Source};
use crate::{Actor, Errno, Name, Op, OpenFlags, Pid, Value};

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
    pub cause: Option<Cause>,
    pub blocker: Option<&'a Blocker>,
}

impl<'a> FieldValues<'a> {
    pub fn of_call(call: &'a Call, source: &'a Source) -> Self {
        let Call { op, flags, errno, cause, .. } = *call;
        let (mount, blocker) = (call.mount.as_ref(), call.blocker.as_deref());
        Self {
            source,
            actor: &call.actor,
            syscall: &call.syscall,
            op,
            mount,
            flags,
            errno,
            cause,
            blocker,
        }
    }

    /// The field as text, numbers in decimal; `None` where it is unknown.
    pub fn text(&self, field: Field) -> Option<Cow<'a, [u8]>> {
        if !self.source.records_field(field) {
            return None;
        }
        let name = |name: &'a Name| Cow::Borrowed(&**name);
        let shown = |value: &dyn ToString| Cow::Owned(value.to_string().into_bytes());
        let id = |pid: Pid| shown(&pid);
        let actor = self.actor;
        let blocked = |by: fn(&Blocker) -> &Name| {
            self.cause.map(|_| self.blocker.map(by).map(name).unwrap_or_default())
        };
        match field {
            Field::Mount => self.mount.map(|mount| name(&mount.point)),
            Field::Fstype => self.mount.map(|mount| name(&mount.fstype)),
            Field::Syscall => Some(self.syscall.into()),
            Field::Op => Some(self.op.name().as_bytes().into()),
            Field::Comm => actor.comm.as_ref().map(name),
            Field::Thread => actor.thread.as_ref().map(name),
            Field::Pid => actor.process.map(|process| id(process.pid)),
            Field::Tid => actor.tid.map(id),
            Field::Ppid => actor.ppid.map(id),
            Field::User => actor.user.as_ref().map(name),
            Field::Cgroup => actor.cgroup.as_ref().map(name),
            Field::Container => actor.container.as_ref().map(name),
            Field::Cmdline => actor.cmdline.as_ref().map(name),
            Field::Host => self.source.host.as_ref().map(name),
            Field::Flags => self.flags.map(|flags| shown(&flags)),
            Field::Errno => Some(self.errno.map(|errno| shown(&errno)).unwrap_or_default()),
            Field::Cause => self.cause.map(|cause| cause.name().as_bytes().into()),
            Field::Holder => blocked(|it| &it.holder),
            Field::Wchan => blocked(|it| &it.wchan),
            Field::Device => self.mount?.device.as_ref().map(name),
            Field::Volume => self.mount?.volume.as_ref().map(name),
            Field::Path | Field::Dir | Field::Name | Field::Ext => None,
            Field::Hostpath | Field::Stack => None,
        }
    }

    /// The one field that takes both halves of a row: its mount and its `path`.
    pub fn hostpath(&self, path: &[u8]) -> Option<Vec<u8>> {
        self.mount.filter(|_| self.source.records_field(Field::Hostpath))?.hostpath_of(path)
    }
}

impl Call {
    /// What it has in `field`, as the row that it is counted in would.
    pub fn value(&self, field: Field, source: &Source) -> Value {
        let text = match field {
            _ if !source.records_field(field) => None,
            Field::Stack => return Value::Frames(self.stack.to_vec()),
            _ if field.is_of_path() => Some(field.part_of(&self.path).into()),
            Field::Hostpath => {
                FieldValues::of_call(self, source).hostpath(&self.path).map(Cow::from)
            }
            _ => FieldValues::of_call(self, source).text(field),
        };
        match text {
            None => Value::Unknown,
            Some(digits) if field.is_number() => Value::Number(number(&digits).into()),
            Some(text) => Value::Text((*text).into()),
        }
    }
}

/// The number that [`FieldValues::text`] has written.
pub(crate) fn number(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
}
