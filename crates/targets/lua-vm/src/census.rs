//! Finding coroutines and functions, of which a stock Lua keeps no list but that of all its objects.

use std::collections::HashSet;
use std::marker::PhantomData;

use crate::layout::{self, Global, LuaClosure, Object, State, WHITES, tag};
use crate::patched::bridge::{Extension, Member};
use crate::{Proto, Thread};

/// What is on the heap, newest first. It includes garbage that is not yet known to be such.
pub struct Census<'h> {
    pub threads: Vec<Thread<'h>>,
    pub protos: Vec<Proto<'h>>,
}

impl Census<'_> {
    /// # Safety
    /// The Lua has to be the patched one, and must not run or free anything while this is used.
    pub(crate) unsafe fn of_lists(
        extension: &Extension,
        global: *mut Global,
        helper: *mut State,
    ) -> Self {
        // SAFETY: The caller vouches for it.
        unsafe {
            let living = |first: *const Member| {
                let members = std::iter::successors(first.as_ref(), |member| member.next.as_ref());
                members.map(|member| member.object).filter(|&object| is_alive(global, object))
            };
            let threads = living(extension.coroutines)
                .map(<*mut Object>::cast)
                .filter(|&thread| thread != helper);
            Self {
                threads: threads
                    .chain([(*global).main])
                    .map(|thread| Thread(thread, PhantomData))
                    .collect(),
                protos: living(extension.functions)
                    .map(|proto| Proto(proto.cast(), PhantomData))
                    .collect(),
            }
        }
    }
}

/// An object of the other white awaits its sweep, and may point to freed ones.
///
/// # Safety
/// Neither may have been freed.
pub(crate) unsafe fn is_alive(global: *mut Global, object: *mut Object) -> bool {
    // SAFETY: The caller vouches for it.
    unsafe { (*object).marks & ((*global).current_white ^ WHITES) & WHITES == 0 }
}

#[derive(Default)]
pub(crate) struct Walk {
    newest: Option<*mut Object>,
    threads: Vec<*mut State>,
    protos: Vec<*mut layout::Proto>,
}

impl Walk {
    /// # Safety
    /// The Lua must not run, nor have freed anything since the last call, nor free anything during `'h`.
    pub unsafe fn update<'h>(&mut self, global: *mut Global, helper: *mut State) -> Census<'h> {
        let (mut threads, mut protos, mut unfinished) = (Vec::new(), Vec::new(), Vec::new());
        // SAFETY: The caller vouches for it.
        unsafe {
            let mut object = (*global).objects;
            let walked = self.newest.replace(object);
            while let Some(head) = object.as_ref().filter(|_| Some(object) != walked) {
                match head.tag {
                    _ if !is_alive(global, object) => {}
                    tag::THREAD if object.cast() != helper => threads.push(object.cast()),
                    tag::PROTO => protos.push(object.cast()),
                    tag::LUA_CLOSURE => unfinished.extend(unfinished_chunk(object.cast())),
                    _ => {}
                }
                object = head.next;
            }
            // Unless the last walk's start has been given a finalizer, and so left this list.
            if !object.is_null() {
                threads.append(&mut self.threads);
                protos.append(&mut self.protos);
            }
        }
        let mut unsound = HashSet::new();
        while let Some(proto) = unfinished.pop() {
            unsound.insert(proto.0);
            unfinished.extend(proto.children());
        }
        protos.retain(|proto| !unsound.contains(proto));
        (self.threads, self.protos) = (threads, protos);
        Census {
            threads: self.threads.iter().map(|&thread| Thread(thread, PhantomData)).collect(),
            protos: self.protos.iter().map(|&proto| Proto(proto, PhantomData)).collect(),
        }
    }
}

/// A chunk that did not compile leaves prototypes whose arrays are only partly set. Its closure is
/// made first, and given its upvalue last.
unsafe fn unfinished_chunk<'h>(closure: *mut LuaClosure) -> Option<Proto<'h>> {
    // SAFETY: The closure is alive, and its upvalues follow its head.
    unsafe {
        let first_upvalue = (&raw const (*closure).upvalues).cast::<*mut layout::Upvalue>();
        let is_unfinished = (*closure).upvalue_count > 0
            && (*first_upvalue).is_null()
            && !(*closure).proto.is_null();
        is_unfinished.then(|| Proto((*closure).proto, PhantomData))
    }
}

/// Whatever is alive, with a finalizer or without.
///
/// # Safety
/// The Lua must not run, nor free anything, while they are used.
pub(crate) unsafe fn every_object(global: *mut Global) -> impl Iterator<Item = *mut Object> {
    // SAFETY: The caller vouches for it.
    unsafe {
        let Global { objects, with_finalizers, to_be_finalized, .. } = *global;
        let unless_null = |object: *mut Object| (!object.is_null()).then_some(object);
        [objects, with_finalizers, to_be_finalized]
            .into_iter()
            .flat_map(move |first| {
                std::iter::successors(unless_null(first), move |&object| {
                    unless_null((*object).next)
                })
            })
            .filter(move |&object| is_alive(global, object))
    }
}
