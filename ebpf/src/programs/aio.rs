//! Linux AIO, from the `iocb`s that `io_submit` is given and the events that `io_getevents` returns.

use iortop_abi::{OPCODES, Request, RequestKey, Row, Shape, Traits};

use crate::naming::actor::current_actor;
use crate::naming::file;
use crate::plumbing::config::{self, CONFIG};
use crate::plumbing::kernel::{Pointer, Step, Typed, User, repeat};
use crate::programs::request::{self, Transfer, count_unseen, set_file, set_transfer};
use crate::programs::syscall::is_32_bit;
use crate::state::emit::emit_call;
use crate::state::maps::{self, REQUESTS};
use crate::state::scratch::Lane;
use crate::state::thread::Thread;

const BATCH_MAX: u64 = 1 << 16;

/// A context's number is an address, and so tells it apart only within its process.
#[inline(always)]
fn key(thread: &Thread, iocb: u64) -> RequestKey {
    let process = Typed::current_task().get::<u32>(at!(task_tgid));
    RequestKey { address: iocb, owner: thread.args[0].rotate_left(32) ^ u64::from(process) }
}

/// The address of one of the `iocb`s of `io_submit(context, count, iocbs)`.
#[inline(always)]
pub fn iocb_at(thread: &Thread, index: u64) -> Option<u64> {
    let list = User(thread.args[2]);
    if is_32_bit(Typed::current_task()) {
        list.get::<u32>(index * 4).map(u64::from)
    } else {
        list.get(index * 8)
    }
}

/// Runs at the entry, because buffered requests are carried out before `io_submit` returns.
#[inline(always)]
pub fn submit(thread: &mut Thread) {
    thread.call.actor = current_actor(thread, Lane::ENTER);
    thread.batch = 0..thread.args[1].min(BATCH_MAX) as u32;
    repeat(thread.batch.end, Submit(thread));
}

struct Submit<'a>(&'a mut Thread);

impl Step for Submit<'_> {
    /// Naming the file takes most of the stack, so the rest is in functions beside it.
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let (Some(iocb), Some(scratch)) = (iocb_at(self.0, round.into()), Lane::ENTER.scratch())
        else {
            return false;
        };
        if prepare(self.0, iocb) {
            let file = file::of_fd(Typed::current_task(), scratch.request.call.fd);
            if set_file(&mut scratch.request, file, Lane::ENTER) {
                start(self.0, iocb);
            }
        }
        true
    }
}

/// The row of an `iocb`, its fd, and what it transfers.
#[inline(always)]
pub fn read_iocb(iocb: u64) -> Option<(&'static Row, i32, Transfer)> {
    let [head, buffer, length, offset] = User(iocb).get::<[u64; 4]>(16)?;
    let opcode = head & 0xffff;
    let row = config::row(&CONFIG.aio, opcode);
    let counts = opcode < OPCODES as u64 && row.shape != Shape::NONE;
    counts.then_some((row, (head >> 32) as i32, Transfer { offset, buffer, length }))
}

global!(
    /// Returns whether the `iocb` is of a kind that counts.
    fn prepare(thread: &mut Thread, iocb: u64) -> bool {
        count_unseen(key(thread, iocb), Lane::ENTER);
        let (Some((row, fd, _)), Some(scratch)) = (read_iocb(iocb), Lane::ENTER.scratch()) else {
            return false;
        };
        scratch.request = Request::default();
        let call = &mut scratch.request.call;
        (call.index, call.actor, call.fd) = (row.index, thread.call.actor, fd);
        true
    }
);

global!(
    fn start(thread: &mut Thread, iocb: u64) {
        let (Some((row, _, transfer)), Some(scratch)) = (read_iocb(iocb), Lane::ENTER.scratch())
        else {
            return;
        };
        if row.traits.has(Traits::TRANSFERS) {
            set_transfer(&mut scratch.request, &transfer, row.traits, thread, Lane::ENTER);
        }
        request::begin(key(thread, iocb), &mut scratch.request, row.traits);
    }
);

global!(
    /// One `io_submit` can be for more files than a thread has claims. If the thread is in one, this
    /// claims `mapping` for the next request that has it.
    pub fn claim_in_batch(thread: &mut Thread, mapping: u64) {
        repeat(thread.batch.len() as u32, FindRequest(thread, mapping));
    }
);

struct FindRequest<'a>(&'a mut Thread, u64);

impl Step for FindRequest<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let index = self.0.batch.start + round;
        let Some(iocb) = iocb_at(self.0, index.into()) else {
            return false;
        };
        let control = maps::control();
        let request = maps::value(REQUESTS.get_ptr_mut(key(self.0, iocb)));
        let Some(request) = request.filter(|it| it.mapping == self.1) else { return true };
        self.0.add_claim(request, control.generation as u32);
        self.0.batch.start = index;
        false
    }
}

global!(
    /// `io_submit` or `io_getevents` has returned `ret`.
    pub fn finish(thread: &mut Thread, shape: Shape, ret: i64) {
        (thread.call.ret, thread.batch) = (ret, 0..0);
        let done = thread.call.moved();
        if shape == Shape::AIO_REAP {
            repeat(done.min(BATCH_MAX) as u32, Reap(thread));
        } else if shape == Shape::AIO_SUBMIT {
            repeat(thread.args[1].saturating_sub(done).min(BATCH_MAX) as u32, Withdraw(thread));
        }
    }
);

/// Completes one of the events of `io_getevents(context, least, most, events)`.
struct Reap<'a>(&'a mut Thread);

impl Step for Reap<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let event = User(self.0.args[3]).get::<[u64; 2]>(u64::from(round) * 32 + 8);
        let Some([iocb, result]) = event else { return false };
        if let Some(request) = request::take(key(self.0, iocb), Lane::EXIT) {
            request::stop_clock(request, result as i64);
            emit_call(&request.call);
        }
        true
    }
}

/// Forgets a request that `io_submit` did not take. If it failed, the first one has its error.
struct Withdraw<'a>(&'a mut Thread);

impl Step for Withdraw<'_> {
    #[inline(always)]
    fn step(&mut self, round: u32) -> bool {
        let Some(iocb) = iocb_at(self.0, self.0.call.moved() + u64::from(round)) else {
            return false;
        };
        if let Some(request) = request::take(key(self.0, iocb), Lane::EXIT)
            && round == 0
            && self.0.call.ret < 0
        {
            request::stop_clock(request, self.0.call.ret);
            emit_call(&request.call);
        }
        true
    }
}
